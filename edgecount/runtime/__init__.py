"""Running a model on a picture: model folders, backends, `Counter`, and the device."""
