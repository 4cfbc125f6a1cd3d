"""A small simulated block, its true counts, and maps of it."""

import json
from pathlib import Path

import numpy as np

from edgecount.synthetic.route import on_earth
from edgecount.synthetic.surveyed_block import SimulatedBlock

BLOCK = SimulatedBlock(rows=4, length_m=60, fruit_a_metre=5)
TRUE = [len(BLOCK.fruit(row, 1)) + len(BLOCK.fruit(row, -1)) for row in (3, 2, 1, 0)]


def write_geojson(shapes, block=BLOCK):
    features = []
    for kind, places, properties in shapes:
        ring = np.column_stack(on_earth(np.array(places), block.bearing)[::-1]).tolist()
        geometry = {"type": kind, "coordinates": [ring] if kind == "Polygon" else ring}
        features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    Path("map.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return "map.geojson"
