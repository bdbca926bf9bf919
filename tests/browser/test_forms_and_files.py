"""Form fields write Python, and the reader's files stay in the tab."""

import json

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.short_runs

FORM = """name = 'it\\'s'  # @param {type:"string"}
model = "b"  # @param ['a]', "b", "c, \\"d\\""]
count = 1_000  # @param {type:"integer"}
share = 0.5  # @param {"type": "number"}
scale = False  # @param {type:"boolean"}"""
REPORT = "import json\nprint(json.dumps([name, model, count, share, scale]))"
LIST_FILES = """from pathlib import Path
print({file.name: file.read_text() for file in sorted(Path().iterdir())})"""


def test_field_input_round_trips_to_python(open_small_lab):
    lab = open_small_lab(["pass"], [FORM, REPORT])
    field = lab.page.get_by_label
    expect(field("name", exact=True)).to_have_value("it's")
    text = """C:\\new\\ "a" 'b' $& $1 {x} / é 🧠 # @param ["z"]\\"""
    for name, keys in {"name": text, "count": "-007", "share": "2e-3"}.items():
        field(name, exact=True).press("ControlOrMeta+a")
        lab.page.keyboard.type(keys)
    field("model").press("ArrowDown")
    field("scale").press("Space")
    assert lab.is_stale(2)
    expect(lab.status).to_contain_text("Ready")

    lab.page.reload()
    expect(field("name", exact=True)).to_have_value(text)
    field("count").press("End")
    lab.page.keyboard.type(".5")
    assert lab.run_cell(2) == "Finished"
    expect(field("count")).to_have_value("-7")
    assert json.loads(lab.read_outputs()["code-3"]) == [text, 'c, "d"', -7, 0.002, True]


def test_fields_sync_with_source(open_small_lab):
    lab = open_small_lab(['model = "a"  # @param ["a", "b"]'])
    lab.type_code(0, 'model = "mine"  # @param ["a", "b"]')
    expect(lab.page.locator("option:checked")).to_have_text("mine")
    lab.type_code(0, 'k = 0.25  # @param {"type":"slider","min":0,"max":1,"step":0.05}')
    slider = lab.page.get_by_role("slider", name="k")
    expect(slider).to_have_value("0.25")
    slider.press("ArrowRight")
    assert lab.read_code(0).startswith("k = 0.3  # @param")


def create_file(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def test_files_persist_after_stop_and_reset_until_replaced_or_removed(open_small_lab):
    lab = open_small_lab(["pass"], [LIST_FILES])
    lab.page.on("dialog", lambda dialog: dialog.accept())
    odd = "<img src=x onerror=alert(1)> é.csv"

    def list_python_files():
        assert lab.is_stale(1)
        assert lab.run_cell(1) == "Finished"
        assert not lab.is_stale(1)
        return lab.read_outputs()["code-2"].strip()

    lab.add_files(create_file("a.csv", "1"), create_file(odd, ""))
    expect(lab.page.get_by_role("list", name="Your files")).to_contain_text(odd)
    assert list_python_files() == str({odd: "", "a.csv": "1"})

    lab.run_cell(1, "open('a.csv', 'w').write('spoilt')")
    lab.paste_code(1, f"{LIST_FILES} ")
    assert list_python_files() == str({odd: "", "a.csv": "1"})

    lab.start_cell(1, "while True: pass")
    lab.click_button("Stop")
    lab.click_button("Reset page")
    assert list_python_files() == str({odd: "", "a.csv": "1"})

    lab.click_button(f"Remove {odd}")
    assert lab.is_stale(1)
    lab.add_files(create_file("a.csv", "2"))
    assert list_python_files() == str({"a.csv": "2"})


def test_files_are_never_sent_or_stored(open_small_lab, context):
    secret = "participant-7731"
    requests = []
    context.on("request", lambda request: requests.append(request))
    lab = open_small_lab(["pass"], [LIST_FILES])
    assert "never sent or stored" in lab.add_files(create_file(f"{secret}.csv", secret))
    lab.run_cell(1)
    expect(lab.get_output(1)).to_contain_text(secret)
    assert {request.method for request in requests} == {"GET"}
    assert not any(secret in request.url for request in requests)
    stored = lab.page.evaluate("""async () => [
      document.cookie, ...Object.entries({ ...localStorage, ...sessionStorage }).flat(),
    ]""")
    assert secret not in str(stored)
    assert (
        lab.page.evaluate("""async () => [
          ...await indexedDB.databases(),
          ...await caches.keys(),
          ...await Array.fromAsync((await navigator.storage.getDirectory()).keys()),
        ]""")
        == []
    )
    lab.page.reload()
    lab.run_cell(1)
    expect(lab.get_output(1)).to_have_text("{}")


def test_file_drop_on_editor_adds_file_without_editing_source(open_small_lab):
    lab = open_small_lab([LIST_FILES])
    dragged = lab.page.evaluate_handle("""() => {
      const dragged = new DataTransfer();
      dragged.items.add(new File(["1"], "é.csv".normalize("NFD")));
      return dragged;
    }""")
    lab.get_editor(0).dispatch_event("drop", {"dataTransfer": dragged})
    expect(lab.status).to_contain_text("Added")
    lab.run_cell(0)
    expect(lab.get_output(0)).to_have_text("{'é.csv': '1'}")
    assert lab.read_code(0) == LIST_FILES


def test_oversized_file_is_rejected_before_reading(open_small_lab, tmp_path):
    lab = open_small_lab(["pass"])
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(100_100_000)
    lab.page.evaluate("delete Blob.prototype.arrayBuffer")
    status = lab.add_files(tmp_path / "huge.csv")
    assert status.startswith("Not added: huge.csv")
    assert "holds 100.0 MB" in status
    expect(lab.page.locator("#lab-files")).to_be_hidden()
