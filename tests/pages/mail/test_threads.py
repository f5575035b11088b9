"""/mail and the assistant, in a browser, with real mail servers and a scripted model behind them."""

import re

from playwright.sync_api import expect

from tests.mail.dovecot import DRAFTS
from tests.mail.letters import READ, REPLY, SEARCH, in_threads, letter
from tests.mail.model import results, say, use
from tests.pages.accessibility import assert_usable
from tests.pages.mail.replying import go_ahead
from tests.pages.owner import button, field, link, toast, until
from tests.support.activities import fresh

MARKUP = '<img src="http://127.0.0.1:1/text" onerror="window.hit = 1">'


def ask(page, text):
    button(page, "Assistant").click()
    field(page, "Your message").fill(text)
    page.keyboard.press("Enter")


def propose_a_reply(model):
    """It knows nothing but what the tools tell it."""

    def reply(request):
        last = (thread := results(request)[-1])["messages"][-1]
        text = {"subject": f"Re: {last['subject']}", "body": "はい、日曜で。", "thread_id": thread["thread_id"]}
        return [say("Here is a reply."), use(REPLY, requestId=fresh(), action="send", to=last["reply_to"], **text)]

    model.script += [
        [use("view_screen")],
        lambda request: [use(READ, thread_id=results(request)[-1]["selection"][0])],
        reply,
        lambda request: [say(f"It is {results(request)[-1].get('status', 'not going')}.")],
    ]


def test_the_assistant_replies_to_the_open_thread_once_the_owner_approves_those_arguments(page, open_thread, world):
    world.mailbox.add(letter("unrelated"))
    name = open_thread(Reply_To="Ann at home <home@example.org>")
    propose_a_reply(world.model)
    ask(page, "Say yes to this")
    expect(page.locator("#chat-state")).to_have_text("Waiting for your approval.")
    shown = dict(zip(("action", "to", "subject", "body"), page.locator(".approval dd").all_inner_texts(), strict=False))
    assert (shown["to"], shown["subject"]) == ("Ann at home <home@example.org>", "Re: Sunday")
    assert world.smtp.sign_ins == []

    button(page, "Approve").click()
    steps = ["view_screen: ok", f"{READ}: ok", "Here is a reply.", f"{REPLY}: sent", "It is sent."]
    expect(page.locator("#chat-log p")).to_have_text(["Say yes to this", *steps])
    [sent] = world.smtp.messages
    assert (sent["To"], sent["Subject"], sent.get_content().strip()) == (shown["to"], shown["subject"], shown["body"])
    assert sent["In-Reply-To"] == f"<{name}@test>"
    expect(page.locator("article").last).to_contain_text(shown["body"])

    link(page, "Audit").click()
    expect(page.get_by_text("It is sent.")).to_be_visible()
    expect(page.locator(".cards dt")).to_have_text(["Calls", "Input tokens", "Output tokens", "Cost", "Mean time"])
    calls, *totals, _ = page.locator(".cards dd").all_inner_texts()
    assert int(calls) >= 5
    assert totals == [f"{int(calls) * 1000:,}", f"{int(calls) * 200:,}", f"${int(calls) * 0.006:.4f}"]


def test_the_pages_and_the_panel_pass_axe_and_a_denied_reply_is_not_sent(page, visit, open_thread, world, axe):
    chips = [{"kind": "reply", "label": "w" * 40, "body": "Yes."}, {"kind": "copy_code", "code": "481516"}]
    world.model.summary = [use("describe_thread", summary="w" * 600, chips=chips)]
    html = f"<h3>481516</h3><table><tr><td>{'w' * 300}<td><a href='https://example.org'><img src=x></a></table>"
    open_thread(html, Subject="w" * 200, From=f"{'w' * 100} <ann@example.org>", Content_Type="text/html")
    propose_a_reply(world.model)
    ask(page, "w" * 200)
    expect(button(page, "Deny")).to_be_visible()
    assert_usable(page, axe)
    button(page, "Deny").click()
    expect(page.get_by_text("It is not going.")).to_be_visible()
    assert world.smtp.sign_ins == []
    for route in ("/mail", "/audit"):
        visit(route)
        assert_usable(page, axe)


def test_padding_in_a_cell_does_not_make_a_newsletter_wider_than_the_page(page, open_thread):
    open_thread(f"<table><tr><td>{'&zwnj;&nbsp;' * 300}<tr><td>{'_' * 300}</table>", Content_Type="text/html")
    assert page.locator(".markup").evaluate("(it) => it.scrollWidth - it.clientWidth") == 0


def test_the_list_searches_and_pages(page, visit, world):
    world.mailbox.add(letter("水やり", From="Bob <bob@example.org>"), seen=True)
    world.mailbox.add(*in_threads(52))
    visit("/mail")
    subjects = page.locator("#threads a")
    expect(subjects).to_have_count(25)
    link(page, "Older").click()
    expect(subjects).to_have_text(["m00001", "水やり"])
    field(page, "Words").fill("水")
    field(page, "Show").select_option("Read")
    button(page, "Search").click()
    expect(subjects).to_have_text(["水やり"])
    for query in ("thread=1-1", "thread=%00", "cursor=1-1-1", "cursor=x"):
        visit(f"/mail?{query}")
        expect(page.get_by_text("This is no longer in the inbox.")).to_be_visible()


def test_hostile_mail_runs_nothing_loads_nothing_and_cannot_pose_as_the_page(page, served, open_thread, world):
    requested, elsewhere = [], world.model.url
    page.on("request", listener := lambda each: requested.append(each.url))
    html = f"""</div></article><base href="{elsewhere}"><meta http-equiv="refresh" content="0;url={elsewhere}">
      <link rel="stylesheet" href="{elsewhere}/css">
      <style>@import "{elsewhere}/import"; main {{ display: none }}</style>
      <script>window.hit = 1</script><img src="{elsewhere}/pixel" onerror="window.hit = 1"><img src="/sign-in">
      <svg onload="window.hit = 1"><image href="{elsewhere}/svg"/></svg><iframe src="{elsewhere}/frame"></iframe>
      <video poster="{elsewhere}/poster"></video><table background="{elsewhere}/tile"><tr><td>Cell</table>
      <math><mtext><table><mglyph><style><img src=x onerror="window.hit = 1"></style></table></mtext></math>
      <p id="navigation" class="approval" data-route="/settings" style="background: url({elsewhere}/style)">Hello</p>
      <form action="/sign-out" method="post"><button data-action="approval_decide">Approve</button></form>
      <a href="javascript:window.hit = 1">Script</a> <a href="/settings" data-command="clearChat">Own page</a>
      <a href="https://example.org/" ping="{elsewhere}/ping">Plain</a>"""
    world.model.summary = [use("describe_thread", summary=MARKUP, chips=[])]
    world.model.script += [[say(MARKUP)]]
    open_thread(html, Subject=MARKUP, From=MARKUP, Content_Type="text/html")
    ask(page, MARKUP)
    expect(page.locator("#chat-log p")).to_have_text([MARKUP] * 2)
    page.remove_listener("request", listener)

    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_label("Summary")).to_contain_text(MARKUP)
    expect(mail := page.locator(".markup")).to_contain_text("Plain")
    names = mail.locator("*").evaluate_all("(all) => all.flatMap((it) => [it.localName, ...it.getAttributeNames()])")
    assert set(names) == {"a", "div", "p", "table", "tbody", "td", "tr", "href", "rel", "target", "title"}
    expect(mail.get_by_role("link")).to_have_text(["Plain"])
    assert page.evaluate("window.hit") is None
    own = re.compile(f"{served.url}/(mail|static/|events|assistant/ask|api/actions/ui_state_update)")
    assert [each for each in requested if not own.match(each)] == []


def test_chips_act_only_when_clicked_and_the_owners_own_reply_is_confirmed_first(page, open_thread, world):
    chips = [{"kind": "reply", "label": "Yes", "body": "Sunday is fine."}, {"kind": "copy_code", "code": "481516"}]
    world.model.summary = [use("describe_thread", summary="A code.", chips=chips)]
    name = open_thread("Your code is 481516.")
    page.reload()
    expect(field(page, "Message")).to_be_empty()
    button(page, "Copy 481516").click()
    expect(toast(page)).to_have_text("Code copied")
    assert page.evaluate("navigator.clipboard.readText()") == "481516"

    button(page, "Reply: Yes").click()
    go_ahead(page, "Save draft")
    expect(toast(page)).to_have_text("Draft saved")
    button(page, "Open draft").click()
    button(page, "Send").click()
    button(page, "Cancel").click()
    assert (len(world.model.summaries), len(world.mailbox.messages(DRAFTS)), world.smtp.sign_ins) == (1, 1, [])
    go_ahead(page, "Send")
    expect(page.locator("article").last).to_contain_text("Sunday is fine.")
    expect(field(page, "Message")).to_be_empty()
    assert [(each["Subject"], each["In-Reply-To"]) for each in world.smtp.messages] == [
        ("Re: Sunday", f"<{name}@test>")
    ]


def test_a_live_update_neither_asks_the_mail_server_nor_disturbs_a_reply(page, open_thread, world):
    open_thread()
    field(page, "Message").fill("Half a thought")
    world.mailbox.empty()
    world.model.script += [[say("Hello")]]
    ask(page, "Hi")
    expect(page.locator("#chat-log p")).to_have_text(["Hi", "Hello"])
    expect(page.locator("article")).to_contain_text("Is Sunday fine?")
    expect(page.get_by_text("no longer in the inbox")).to_have_count(0)
    expect(field(page, "Message")).to_have_value("Half a thought")
    field(page, "Message").clear()


def test_a_thread_that_an_agent_opens_is_summarised_only_when_the_owner_asks(page, visit, agent, world):
    world.mailbox.add(letter(fresh()))
    route = f"/mail?thread={agent.call(SEARCH, {})['threads'][0]['thread_id']}"
    visit("/settings")
    agent.call("navigate", {"route": route})
    until(page, lambda: agent.call("view_screen", {})["route"] == route)
    page.wait_for_load_state()
    expect(button(page, "Summarise")).to_be_visible()
    assert world.model.heads == []
    button(page, "Summarise").click()
    expect(page.get_by_label("Summary")).to_contain_text("Ann asks about Sunday.")


def test_prices_are_settings(page, visit):
    visit("/settings")
    price = field(page, "US$ per million input tokens")
    for typed, stored in [("0.80", "0.8"), ("3", "3")]:
        price.fill(typed)
        button(page, "Save").click()
        expect(toast(page)).to_have_text("Settings saved")
        page.reload()
        expect(price).to_have_value(stored)
