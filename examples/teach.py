"""Label, train and retrieve within one run, on the simulator."""

import gazear

visit = gazear.Simulator(visitor=gazear.Visitor(likes=("orchard", "glacier")), seconds=45)
app = gazear.App(visit, mode="manual")


@app.on_dwell_start(object=["orchard", "glacier"])
def press_for_the_wearer(event):
    if app.mode == "manual":
        app.press(event.timestamp_ns + 500_000_000)  # A real button calls app.press() with no time.


@app.on_dwell_end
def train_after_ten_sessions(event):
    if event.session.id == 10:
        print(app.train())
        app.mode = "automatic"


@app.on_relevant
def show(event):
    print(f"{event.object.name} ({event.probability:.2f}): {event.content}")


app.run()
