from playwright.sync_api import expect


def test_a_graph_and_a_chart_are_drawn(page, create):
    model = create(variables={"<b>a": ["x", "y"], "b%{x}": ["x", "y"]}, edges=[("<b>a", "b%{x}")])
    page.goto(f"/#/models/{model.name}")
    expect(page.locator(".node .name")).to_have_text(["<b>a", "b%{x}"])
    expect(page.locator(".xtick")).to_have_text(["<b>a", "b%{x}"])
