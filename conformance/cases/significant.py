"""Text that means something to the formats and functions that servers store and edit with.

None of it can reach an item that is not the run's: it holds no `..`, and no condition that is true of every row.
"""

from collections.abc import Iterator

from troth.conformance.cases.case import Case
from troth.conformance.cases.payloads import Payload, in_one_batch, valid_edits
from troth.conformance.cases.sites import Site
from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.cases.valid import texts, told_apart
from troth.conformance.names import STEM

LONG_TEXT = " ".join(f"word{number:04}" for number in range(1000))
"""Longer than the blocks and previews of 4 and 8 kB at which text gets cut."""
SIGNIFICANT_TEXT = {
    "JSON's quotes and escapes": 'say "a", {"b": [1]} \\ \\" \\u0041 end\\',
    "JSON's lenient dialects": '[1, 2,] {"a": 1, } // b /* c */ NaN',
    "a YAML value": "a: b #c",
    "YAML's signs at the start": "*a &b !c |d >e @f",
    "a YAML word": "no",
    "the word null": "null",
    "front matter": "---\ntitle: a\n---\nb",
    "Markdown's structure": "a\n# b\n\n## c\n- [ ] d\n```\n| e | f |\n<!-- g -->",
    "CSV's separators": '=a,b;"c",\td|e',
    "line ends of other systems": "a\r\nb\rc\u0085d\u2028e\u000cf",
    "SQL's quotes and wildcards": "it's \"a\"'); -- 5% _b_ ? :c",
    "signs that file names cannot hold": "a:b*c?d<e>f|g",
    "a slash": "a/b",
    "dots, and a file's ending": "v1.2.json.",
    "percent and plus signs": "a%20b%2Fc+d&e=f#g",
    "XML's markup": "<a b='c'>&lt; ]]> &#65;",
    "an escape character": "a\u001bb",
    "JavaScript's replacement patterns": "$$5 $& $` $' $1 $<a>",
    "Python's and sed's replacement patterns": "C:\\new\\table \\1 \\g<0> &",
    "a regular expression": "a.b* (c [d] ^e+$",
    "template fields": "{a} {{b}} %(c)s %d",
    "other scripts": "\u65e5\u672c\u8a9e \u0440\u0443\u0441 \u05e2\u05d1 \u0639\u0631 \u0939\u093f \U0001f331",
    "letters whose case is special": "\u0130 \u00df \u017f",
    "a byte order mark": "\ufeffa",
    "a long text": LONG_TEXT,
}


def in_every_text(subject: ToolUnderTest) -> Iterator[Case[Payload]]:
    """Values and names go apart, since a server that refuses the name would never store the value."""
    free = [site for site in texts(subject) if site.location not in subject.tool.key_places(site.payload)]
    for what, text in SIGNIFICANT_TEXT.items():
        values = [(site, text) for site in free if site.role == "data"]
        # An edit whose old and new text are the same would show nothing.
        groups = [[each] for each in values] if subject.tool.amends else [values]
        groups.append(told_apart(subject, text))
        groups.append([(each, _in_name(each, text)) for each in free if each.role == "name"])
        yield from in_one_batch(
            subject, [e for group in groups for e in valid_edits(subject, group, what, "may")], what
        )


def _in_name(site: Site, text: str) -> str:
    name: str = site.value
    return name + text if STEM in name else name
