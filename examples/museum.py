"""A retrieval callback from a short clip: python museum.py RECORDING OBJECTS_YAML"""

import sys

import gazear

settings = gazear.Settings(delay_s=0.5, threshold=0.2)  # The defaults need about 3 s of looking.
app = gazear.App(sys.argv[1], objects=sys.argv[2], settings=settings)
app.on_relevant(lambda event: print(event.object.name, round(event.probability, 2), event.content))
app.run()
