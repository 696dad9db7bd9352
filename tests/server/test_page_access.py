"""Who may see the review page, and from where."""

import httpx
import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.server.access import COOKIE
from semiont_jobs.server.pages import browsing, documents
from tests.mentions import annotated
from tests.pdfs import column, pdf
from tests.reviewer import signed_in
from tests.served import Served, id_of
from tests.texts import diary, held

HTML = {"Accept": "text/html"}


def visitor(served):
    return httpx.Client(base_url=served.url, headers=HTML, timeout=60, trust_env=False)


def test_every_page_needs_a_token_and_shows_only_its_project(served):
    own, other, library = served.client("ours"), served.client("theirs"), served.site.library
    annotated(library, "secret.txt", "[Quillon] wrote.", project="ours")
    paged = own.upload(pdf(column("Quillon wrote.")), "secret.pdf")
    ids = {"resourceId": paged, "number": 1, "entity_id": library.entities.all("ours")[0].id}
    routes = [route.path for module in (documents, browsing) for route in module.router.routes]
    with visitor(served) as nobody:
        for route in *routes, "/entities?document={resourceId}":
            path = route.format(**ids)
            assert own.get(path, headers=HTML).status_code == 200
            refused, foreign = nobody.get(path), other.get(path, headers=HTML)
            assert (refused.status_code, foreign.status_code) == (401, 404 if "{" in route else 200)
            assert "Your token" in refused.text
            assert not any(word in refused.text + foreign.text for word in ("secret", "Quillon"))

    assert [own.get(f"/documents/{paged}/pages/{page}").status_code for page in (0, 2)] == [404, 404]
    for odd in "/?page=-9", "/entities?page=99&q=%00", "/search?q=*&exact=1", f"/documents/{paged}?part=99":
        assert own.get(odd).status_code == 200
    library.quarantine(paged)
    assert own.get(f"/documents/{paged}/pages/1").status_code == 409


def test_the_link_works_once_and_the_form_leads_only_to_our_pages(served):
    link = f"/sign-in?code={served.site.library.tokens.link_code('default', 'Ada')}"
    with visitor(served) as first, visitor(served) as second:
        assert (first.get(link).status_code, first.get("/").status_code) == (200, 200)
        assert "has been used" in second.get(link).text
        assert (
            "That token is unknown"
            in second.post("/sign-in", data={"token": "wrong"}, headers={"Origin": served.url}).text
        )
        assert second.post("/sign-in", data={"token": served.token()}).status_code == 403

        for wanted, given in ("/entities?q=a", "/entities?q=a"), ("//elsewhere.example", "/"):
            form = {"token": served.token(), "next": wanted}
            assert (
                second.post("/sign-in", data=form, headers={"Origin": served.url}).headers["Location"]
                == given
            )
        first.post("/sign-out", headers={"Origin": served.url})
        assert first.get("/").status_code == 401


def test_sign_ins_and_links_end_on_the_server(site, model, gate):
    tokens, model.script = site.library.tokens, held(gate)
    before_restart = tokens.link_code("default", "Ada")
    served, unused = Served(site), tokens.link_code("default", "Ada")
    assert tokens.redeem(before_restart) is None
    assert site.cli("tokens", "list").stdout.count("unused link") == 1
    client = served.client(user="Ada")
    events = f"/v1/jobs/{id_of(client.submit(client.upload(diary(1))))}/events"

    with visitor(served) as person:
        person.headers["Origin"] = served.url
        for end in (lambda: person.post("/sign-out")), (lambda: tokens.revoke(client.token)):
            cookie = person.post("/sign-in", data={"token": client.token}).cookies[COOKIE]
            assert client.token not in cookie
            assert client.get("/v1/jobs", headers={"Authorization": f"Bearer {cookie}"}).status_code == 401
            assert person.get("/", headers={"Cookie": f"{COOKIE}={client.token}"}).status_code == 401
            for meant, status in ("default", 200), ("default/Ada", 200), ("default/Bo", 409), ("b/Ada", 409):
                assert person.get("/v1/jobs", headers={"Acting-As": meant}).status_code == status
            with person.stream("GET", events, timeout=10) as answer:
                lines = answer.iter_lines()
                assert next(lines).startswith("data:")
                end()
                assert ": waiting" not in lines
            assert person.get("/", headers={"Cookie": f"{COOKIE}={cookie}"}).status_code == 401
    assert (tokens.links(), tokens.redeem(unused)) == ([], None)

    cookies = [tokens.sign_in(tokens.create(one, user=user)) for one, user in (("a", "Bo"), ("b", "Cy"))]
    assert all(map(tokens.signed_in, cookies))
    site.cli("erase", "--user", "Bo")
    site.library.projects.entomb("b", only_if_due=False)
    assert site.library.reviews.database.rows(sa.select(tables.sign_ins)) == []


def test_the_cookie_is_useless_from_another_origin(served, browser):
    """Another port is the same site, to which SameSite lets the cookie go."""
    resource_id = annotated(served.site.library, "letter", "[Ada] wrote.")
    signed_in(browser, served)
    assert (browser.evaluate("document.cookie"), browser.context.cookies()[0]["name"]) == ("", COOKIE)
    elsewhere = f"{Served(served.site).url}/elsewhere"
    browser.route(elsewhere, lambda route: route.fulfill(content_type="text/html", body="<p>Elsewhere"))
    for path, status in (f"/v1/resources/{resource_id}/reviews", 401), ("/sign-out", 403):
        browser.goto(elsewhere)
        browser.set_content(f'<form method="post" action="{served.url}{path}"><button>Go</button></form>')
        with browser.expect_navigation() as navigation:
            browser.click("button")
        assert navigation.value.status == status
        assert COOKIE in navigation.value.request.all_headers()["cookie"]

    browser.goto(elsewhere)
    browser.set_content(f'<a href="{served.url}/documents/{resource_id}">Go</a>')
    browser.click("a")
    browser.get_by_role("link", name="Go on").click()
    assert browser.inner_text("#text") == "Ada wrote."
