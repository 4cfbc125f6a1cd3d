"""Where frames, detections and positions come from: photos, video, cameras, GPS and MOT files."""
