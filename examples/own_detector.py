"""Dwell on things that are in no catalog. This detector finds the largest colourful patch."""

import cv2

import gazear


def colourful(frame):
    saturation = cv2.cvtColor(frame.bgr(), cv2.COLOR_BGR2HSV)[:, :, 1]
    mask = cv2.threshold(saturation, 40, 255, cv2.THRESH_BINARY)[1]
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if contours:
        left, top, width, height = cv2.boundingRect(max(contours, key=cv2.contourArea))
        yield gazear.Box("colourful thing", left, top, left + width, top + height)


# It is called twice a second; gazear carries the box along in between.
detector = gazear.Detector(colourful, interval_s=0.5)
app = gazear.App(gazear.Simulator(seconds=8), objects=gazear.Catalog(), detectors=[detector])
app.on_dwell_end(lambda event: print(f"{event.object.name}: {event.session.dwell_s:.1f} s"))
app.run()
