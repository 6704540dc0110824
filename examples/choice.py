"""Which of three paintings does the simulated visitor prefer?"""

import gazear

app = gazear.App(gazear.Simulator(visitor=gazear.Visitor(likes=("orchard",)), seconds=12))


@app.on_choice
def show(event):
    print("Preferred:" if event.final else "So far:", event.object.name, f"{event.confidence:.0%}")


app.compare(["harbour", "orchard", "nocturne"], seconds=10)
app.run()
