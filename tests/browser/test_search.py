"""A search finds the section on the topic, and its link lands on a marked passage."""

import re

import pytest
from playwright.sync_api import expect

from browsing import NO_KERNEL

# Each query, and a pattern for one of its first results: "URL | title | excerpt".
EXPECTED_RESULTS = {
    "R²": r"\| out-of-sample R² \|",
    "r squared": r"\| out-of-sample R² \|",
    "age": r"brain-age gap \|.*\bage\b",
    "site effects": r"\| (3\. Sites|(2\. )?Harmonizing sites) \|",
    "batch effects": r"\| [^|]*site effect",
    "data leakage": r"labs/39b",
    "SVM": r"\| [^|]*support vector machine",
    "cross-validation": r"\| cross-validation \|",
    "harmonisation": r"Harmonizing sites \|",
    "harmonization": r"Harmonizing sites \|",
    "neighboring": r"neighbour",
    "double dipping": r"\| [^|]*circular analysis",
    "overfiting": r"labs/38a.*Overfitting \|",
    "twins": r"labs/39b.*Families \|",
    "Haxby data": r"labs/39d",
    "class imbalance": r"labs/39b.*Imbalance \|",
    "error bars": r"labs/39c",
    "p-value": r"\bp-value",
    "permutation_test": r"api\.html.*\| fmrilabs\.permutation_test \|",
    "GroupKFold": r"labs/39[ab].*GroupKFold",
    "how to run in Colab": r"how-to-run.*\| In Colab \|",
}
FIRST_RESULT_COUNT = 5
DESCRIBE_RESULTS = """items => items.map((item) => [
  item.querySelector("a").href,
  item.querySelector("a").textContent,
  item.querySelector(".context").textContent,
].join(" | "))"""


@pytest.fixture
def page(create_context):
    return create_context(**NO_KERNEL).new_page()


def submit_query(page, host, query):
    """Type `query` into the search page, and return the locator of its results."""
    if "search.html" not in page.url:
        page.goto(f"{host.url}search.html")
    field = page.locator(".bd-search-container input")
    field.fill(query)
    field.press("Enter")
    expect(page.locator("#search-summary")).to_contain_text(f"“{query}”")
    return page.locator("#search-results li")


def test_top_results_match_query_topic(page, host):
    failures = {}
    for query, pattern in EXPECTED_RESULTS.items():
        results = submit_query(page, host, query).evaluate_all(DESCRIBE_RESULTS)
        assert not re.search(r"\\[(\[]|\| $", "\n".join(results), re.MULTILINE), query
        if not any(re.search(pattern, one) for one in results[:FIRST_RESULT_COUNT]):
            failures[query] = results[:FIRST_RESULT_COUNT]
    assert failures == {}


@pytest.mark.parametrize("query", ["R²", "age", "twins"])
def test_result_link_highlights_and_scrolls_to_passage(page, host, query):
    results = submit_query(page, host, query)
    result = results.filter(has=page.locator("[href*='labs/'] ~ .context mark")).first
    excerpt = result.locator(".context").text_content()
    result.get_by_role("link").click()
    passage = page.locator(".found-passage")
    expect(passage).to_be_in_viewport(timeout=30_000)
    expect(passage).to_contain_text(max(re.findall("[a-z]+", excerpt), key=len))
    if query != "R²":
        expect(passage.locator("mark").first).to_contain_text(
            query[:3], ignore_case=True
        )


@pytest.mark.parametrize("query", ["zzzzqq", "<img src=x onerror=alert(1)>", "the"])
def test_unmatched_query_returns_no_results(page, host, query):
    expect(submit_query(page, host, query)).to_have_count(0)


def test_failed_index_download_shows_error(page, host):
    host.drop = "sections.json"
    page.goto(f"{host.url}search.html?q=leakage")
    expect(page.locator("#search-summary")).to_contain_text("could not be downloaded")
