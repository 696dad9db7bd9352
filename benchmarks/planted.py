"""Flat OpenDocument sources with a planted word in each kind of place that can hold text."""
# ruff: noqa: E501, C408

import re
from typing import NamedTuple

SYMBOLS, GREEK = "\uf071\uf077\uf079", "θωψ"
"""Three characters of the Symbol font, and the letters that they show."""


class Place(NamedTuple):
    name: str
    xml: str
    """With `@` for the word."""
    slot: str = "body"
    """Where in its source's template the XML goes."""
    named_by: str = ""
    """A pattern for a warning that names it, if the last word of its name is not enough."""
    is_shown: bool = True
    hidden_in: tuple[str, ...] = ()
    """The formats in which LibreOffice stores it where no page shows it."""

    @property
    def word(self):
        return GREEK if SYMBOLS in self.xml else f"Zq{re.sub('[^a-z]', '', self.name.lower())}z"


_OASIS = dict(
    office="office", style="style", text="text", table="table", draw="drawing", form="form", meta="meta",
    chart="chart", number="datastyle", presentation="presentation", svg="svg-compatible", fo="xsl-fo-compatible",
)  # fmt: skip
_SPACES = {name: f"urn:oasis:names:tc:opendocument:xmlns:{it}:1.0" for name, it in _OASIS.items()} | {
    "dc": "http://purl.org/dc/elements/1.1/",
    "xlink": "http://www.w3.org/1999/xlink",
    "of": "urn:oasis:names:tc:opendocument:xmlns:of:1.2",
    "ooo": "http://openoffice.org/2004/office",
    "officeooo": "http://openoffice.org/2009/office",
    "loext": "urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0",
    "field": "urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0",
}
_SIZE = 'svg:x="2cm" svg:y="2cm" svg:width="6cm" svg:height="2cm" text:anchor-type="paragraph"'
_DATE = "<dc:date>2024-03-05T10:00:00</dc:date>"
_P = "<text:p>@</text:p>"


def flat(kind, inside):
    spaces = " ".join(f'xmlns:{name}="{it}"' for name, it in _SPACES.items())
    media_type = f"application/vnd.oasis.opendocument.{kind}"
    return f'<office:document {spaces} office:version="1.3" office:mimetype="{media_type}">{inside}</office:document>'


def _p(inside):
    return f"<text:p>{inside}</text:p>"


def _cell(inside=_P, attributes='office:value-type="string"'):
    return f"<table:table-cell {attributes}>{inside}</table:table-cell>"


def _row(cells, attributes=""):
    return f"<table:table-row {attributes}>{cells}</table:table-row>"


def _table(rows, attributes="", columns=1):
    column = f'<table:table-column table:number-columns-repeated="{columns}"/>'
    return f"<table:table {attributes}>{column}{rows}</table:table>"


def _frame(inside, attributes=""):
    return f"<draw:frame {_SIZE} {attributes}>{inside}</draw:frame>"


def _box(inside=_P, attributes=""):
    return _frame(f"<draw:text-box>{inside}</draw:text-box>", attributes)


def _shape(inside=_P, geometry='draw:type="rectangle"', attributes=""):
    outline = f'<draw:enhanced-geometry svg:viewBox="0 0 21600 21600" {geometry}/>'
    return f"<draw:custom-shape {_SIZE} {attributes}>{inside}{outline}</draw:custom-shape>"


def _object(kind, inside):
    body = f"<office:body><office:{kind}>{inside}</office:{kind}></office:body>"
    return _frame(f"<draw:object>{flat(kind, body)}</draw:object>")


def _chart(title="Sales", axis="Port", series="Tons", category="North"):
    number = _cell(_p(3), 'office:value-type="float" office:value="3"')
    head = f"<table:table-header-rows>{_row(_cell(_p('')) + _cell(_p(series)))}</table:table-header-rows>"
    rows = f"<table:table-rows>{_row(_cell(_p(category)) + number)}{_row(_cell(_p('South')) + number)}</table:table-rows>"
    return _object(
        "chart",
        f"""<chart:chart svg:width="6cm" svg:height="2cm" chart:class="chart:bar">
        <chart:title>{_p(title)}</chart:title><chart:legend chart:legend-position="end"/>
        <chart:plot-area chart:data-source-has-labels="both">
        <chart:axis chart:dimension="x" chart:name="primary-x"><chart:title>{_p(axis)}</chart:title>
        <chart:categories table:cell-range-address="local-table.$A$2:.$A$3"/></chart:axis>
        <chart:axis chart:dimension="y" chart:name="primary-y"/>
        <chart:series chart:values-cell-range-address="local-table.$B$2:.$B$3"
        chart:label-cell-address="local-table.$B$1" chart:class="chart:bar"/></chart:plot-area>
        <table:table table:name="local-table"><table:table-header-columns><table:table-column/>
        </table:table-header-columns><table:table-columns><table:table-column/></table:table-columns>
        {head}{rows}</table:table></chart:chart>""",
    )


def _note(kind):
    body = f"<text:note-citation>1</text:note-citation><text:note-body>{_P}</text:note-body>"
    return _p(f'See<text:note text:id="{kind}" text:note-class="{kind}">{body}</text:note>')


def _list(inside):
    return f'<text:list text:style-name="L"><text:list-item>{inside}</text:list-item></text:list>'


def _change(kind, inside=""):
    info = f"<office:change-info><dc:creator>A</dc:creator>{_DATE}</office:change-info>"
    return f'<text:changed-region text:id="{kind}"><text:{kind}>{info}{inside}</text:{kind}></text:changed-region>'


def _control(name, kind, attributes, inside=""):
    xml = f'<form:{kind} form:name="{kind}" form:id="{kind}" xml:id="{kind}" {attributes}>{inside}</form:{kind}>'
    return Place(name, xml, "forms", "control|form")


def _margin(name, element):
    return Place(name, f"<style:{element}>{_P}</style:{element}>", "margins", "header|footer")


_WORD_ART = 'draw:type="fontwork-plain-text" draw:text-path="true"'
_SYMBOL = _p(f'<text:span text:style-name="Symbol">{SYMBOLS}</text:span>')
_LINK = _p('<text:a xlink:type="simple" xlink:href="https://example.org/">@</text:a>')
_COMMENT = f"<office:annotation>{_DATE}{_P}</office:annotation>"
_TITLE = Place("title property", "<dc:title>@</dc:title>", "meta", is_shown=False)
_CONTROLS = [
    _control("text control", "text", 'form:current-value="@" form:value="@"'),
    _control("check box's label", "checkbox", 'form:label="@" form:current-state="checked"'),
    _control("option button's label", "radio", 'form:label="@" form:current-selected="true"'),
    _control("button", "button", 'form:label="@"'),
    _control("label control", "fixed-text", 'form:label="@"'),
    _control("combo box", "combobox", 'form:dropdown="true" form:current-value="@"', '<form:item form:label="@"/>'),
    _control(
        "list box", "listbox", 'form:dropdown="true"',
        '<form:option form:label="@" form:selected="true" form:current-selected="true"/>',
    ),
]  # fmt: skip
_DRAWINGS = [
    Place("text box", _box(), named_by="text box"),
    Place("shape", _shape()),
    Place("grouped shape", f'<draw:g text:anchor-type="paragraph">{_shape()}{_shape("")}</draw:g>'),
    Place("WordArt", _shape(geometry=_WORD_ART), named_by="WordArt"),
    Place("chart's title", _chart(title="@"), named_by="chart|embedded"),
    Place("chart's axis", _chart(axis="@"), named_by="chart|embedded"),
    Place("chart's series", _chart(series="@"), named_by="chart|embedded"),
    Place("chart's category", _chart(category="@"), named_by="chart|embedded"),
    Place("alternative text", _shape("<svg:desc>@</svg:desc>"), is_shown=False),
]
_EMBEDDED_SHEET = Place("embedded sheet", _object("spreadsheet", _table(_row(_cell()))), named_by="embedded")

TEXT = [
    Place("paragraph", _P),
    Place("heading", '<text:h text:outline-level="1">@</text:h>'),
    Place("list item", _list(_P)),
    Place("nested list item", _list(_p("Item") + _list(_P))),
    Place("table cell", _table(_row(_cell()))),
    Place("table heading", _table(f"<table:table-header-rows>{_row(_cell())}</table:table-header-rows>{_row(_cell(''))}")),
    Place("nested table", _table(_row(_cell(_table(_row(_cell())) + _p(""))))),
    Place("section", f'<text:section text:name="S">{_P}</text:section>'),
    Place("link", _LINK),
    Place("footnote", _note("footnote")),
    Place("endnote", _note("endnote")),
    Place("comment", _p(f"Noted{_COMMENT}")),
    Place("tracked insertion", _p(
        '<text:change-start text:change-id="insertion"/>@<text:change-end text:change-id="insertion"/>'
        '<text:change text:change-id="deletion"/>'
    )),
    Place("tracked deletion", _change("deletion", _P), "changes", is_shown=False),
    Place("hidden text", _p('<text:span text:style-name="Hidden">@</text:span>'), is_shown=False),
    Place("ruby", _p("<text:ruby><text:ruby-base>@</text:ruby-base><text:ruby-text>reading</text:ruby-text></text:ruby>")),
    Place("Symbol characters", _SYMBOL, named_by="Symbol"),
    Place("input field", _p('<text:text-input text:description="">@</text:text-input>')),
    Place("author field", _p('<text:author-name text:fixed="true">@</text:author-name>')),
    Place("variable field", _p('<text:variable-set text:name="V" office:value-type="string">@</text:variable-set>')),
    Place("drop-down field", _p(
        '<text:drop-down text:name="D"><text:label text:value="@" text:current-selected="true"/>@</text:drop-down>'
    ), named_by="form|drop-down"),
    Place("content control", _p("<loext:content-control>@</loext:content-control>")),
    Place("table of contents", (
        '<text:table-of-content text:name="C"><text:table-of-content-source/>'
        f"<text:index-body>{_P}</text:index-body></text:table-of-content>"
    )),
    Place("table in a text box", _p(_box(_table(_row(_cell())) + _p(""))), named_by="text box"),
    Place("frame on the page", _box().replace('"paragraph"', '"page" text:anchor-page-number="1"'), "page"),
    *(place._replace(xml=_p(place.xml)) for place in [*_DRAWINGS, _EMBEDDED_SHEET]),
    Place("header", _P, "header"),
    Place("table in a header", _table(_row(_cell())), "header"),
    Place("text box in a header", _p(_box()), "header"),
    Place("watermark", _p(_shape(geometry=_WORD_ART, attributes='draw:name="PowerPlusWaterMarkObject"')), "header"),
    _margin("even pages' header", "header-left"),
    _margin("first page's header", "header-first"),
    _margin("footer", "footer"),
    *_CONTROLS,
    _TITLE,
]  # fmt: skip

SPREADSHEET = [
    Place("cell", _row(_cell())),
    Place("cell's second line", _row(_cell(_p("First") + _P))),
    Place("merged cell", _row(_cell(attributes='table:number-columns-spanned="2"') + "<table:covered-table-cell/>")),
    Place("formula's result", _row(_cell(
        attributes='table:formula="of:=PROPER(&quot;zqformulasresultz&quot;)" office:value-type="string" office:string-value="@"'
    ))),
    Place("number format", _row(_cell(
        _p("3 @"), 'table:style-name="Unit" office:value-type="float" office:value="3"'
    ))),
    Place("link", _row(_cell(_LINK))),
    Place("comment", _row(_cell(_COMMENT + _p("Noted")))),
    Place("Symbol characters", _row(_cell(_SYMBOL)), named_by="Symbol"),
    Place("hidden row", _row(_cell(), 'table:visibility="collapse"')),
    Place("shape in a cell", _row(_cell(_shape())), named_by="shape"),
    Place("input message", (
        '<table:content-validations><table:content-validation table:name="V">'
        f'<table:help-message table:display="true">{_P}</table:help-message>'
        "</table:content-validation></table:content-validations>"
    ), "validations", "validation|message"),
    Place("second sheet", _table(_row(_cell()), 'table:name="Second"'), "pages"),
    Place("hidden sheet", _table(_row(_cell()), 'table:name="Third" table:style-name="Away"'), "pages"),
    Place("sheet's name", _table(_row(_cell(_p("Named"))), 'table:name="@"'), "pages"),
    *(place._replace(slot="shapes") for place in _DRAWINGS),
    Place("embedded text", _object("text", _P), "shapes", "embedded"),
    _margin("header", "header"),
    _margin("even pages' header", "header-left"),
    _margin("footer", "footer"),
    *_CONTROLS,
    _TITLE,
]  # fmt: skip

PRESENTATION = [
    Place("title", _box(attributes='presentation:class="title"')),
    Place("outline", _box(_list(_P), 'presentation:class="outline"')),
    Place("table cell", _frame(_table(_row(_cell())))),
    Place("link", _box(_LINK)),
    Place("Symbol characters", _box(_SYMBOL), named_by="Symbol"),
    Place("connector", f'<draw:connector svg:x1="1cm" svg:y1="1cm" svg:x2="9cm" svg:y2="1cm">{_P}</draw:connector>'),
    *_DRAWINGS,
    _EMBEDDED_SHEET,
    Place("speaker's notes", (
        f"""<presentation:notes>{_box(attributes='presentation:class="notes"')}</presentation:notes>"""
    ), "notes"),
    Place("comment", f"<officeooo:annotation><dc:creator>A</dc:creator>{_DATE}{_P}</officeooo:annotation>", "notes"),
    Place("footer", '<presentation:footer-decl presentation:name="F">@</presentation:footer-decl>', "declared"),
    Place("fixed date", (
        '<presentation:date-time-decl presentation:name="D" presentation:source="fixed">@</presentation:date-time-decl>'
    ), "declared"),
    Place("master's text", _box(attributes='draw:layer="backgroundobjects"'), "master", "master"),
    Place("master's footer", _box(attributes='presentation:class="footer"'), "second_master", "master",
          hidden_in=("pptx",)),
    Place("hidden slide", (
        f'<draw:page draw:style-name="Skipped" draw:master-page-name="Other">{_box()}</draw:page>'
    ), "pages"),
    *_CONTROLS,
    _TITLE,
]  # fmt: skip

_STYLES = """<office:meta>{meta}</office:meta><office:font-face-decls>
<style:font-face style:name="Symbol" svg:font-family="Symbol" style:font-charset="x-symbol"/>
</office:font-face-decls><office:styles/><office:automatic-styles>
<style:style style:name="Symbol" style:family="text"><style:text-properties style:font-name="Symbol"
 style:font-name-asian="Symbol" style:font-name-complex="Symbol"/></style:style>
<style:style style:name="Hidden" style:family="text"><style:text-properties text:display="none"/></style:style>
<style:style style:name="Break" style:family="paragraph"><style:paragraph-properties fo:break-before="page"/></style:style>
<style:style style:name="Sheet" style:family="table" style:master-page-name="Standard"/>
<style:style style:name="Away" style:family="table"><style:table-properties table:display="false"/></style:style>
<number:number-style style:name="N"><number:number number:decimal-places="0" number:min-integer-digits="1"/>
<number:text> Zqnumberformatz</number:text></number:number-style>
<style:style style:name="Unit" style:family="table-cell" style:data-style-name="N"/>
<style:style style:name="Slide" style:family="drawing-page"><style:drawing-page-properties
 presentation:background-objects-visible="true" presentation:display-footer="true"
 presentation:display-date-time="true"/></style:style>
<style:style style:name="Skipped" style:family="drawing-page"><style:drawing-page-properties
 presentation:background-objects-visible="true" presentation:display-footer="true"
 presentation:visibility="hidden"/></style:style>
<text:list-style style:name="L"><text:list-level-style-number text:level="1" style:num-format="1"/></text:list-style>
<style:page-layout style:name="Page"><style:page-layout-properties fo:page-width="28cm" fo:page-height="21cm"/>
</style:page-layout></office:automatic-styles>"""
_MASTER = '<style:master-page style:name="{}" style:page-layout-name="Page">{}</style:master-page>'
_FIELDS = "".join(
    _box(_p(f"<presentation:{it}/>"), f'presentation:class="{it}"') for it in ("footer", "date-time")
)
_PLAIN = _p("Ines Varga opened the depot in Bergen.")
_TEMPLATES = {
    "text": (
        _MASTER.format("Standard", "<style:header>{header}</style:header>{margins}"),
        f"{{forms}}<text:tracked-changes>{_change('insertion')}{{changes}}</text:tracked-changes>"
        f"{{page}}{_PLAIN}{{body}}{_p('{shapes}')}" + '<text:p text:style-name="Break">Next</text:p>' * 2,
    ),
    "spreadsheet": (
        _MASTER.format("Standard", "{margins}"),
        '{validations}<table:table table:name="First" table:style-name="Sheet">{forms}'
        '<table:shapes>{shapes}</table:shapes><table:table-column table:number-columns-repeated="2"/>'
        + _row(_cell(_PLAIN, 'table:content-validation-name="V"'))
        + "{body}</table:table>{pages}",
    ),
    "presentation": (
        _MASTER.format("Standard", _FIELDS + "{master}") + _MASTER.format("Other", "{second_master}"),
        '{declared}<draw:page draw:style-name="Slide" draw:master-page-name="Standard"'
        ' presentation:use-footer-name="F" presentation:use-date-time-name="D">'
        f"{{forms}}{_box(_PLAIN)}{{body}}{{shapes}}{{notes}}</draw:page>{{pages}}",
    ),
}


def source(kind, places):
    """A flat document of the kind `text`, `spreadsheet` or `presentation`. With no places it is a plain one."""
    masters, body = _TEMPLATES[kind]
    template = (
        f"{_STYLES}<office:master-styles>{masters}</office:master-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    )
    slots = dict.fromkeys(re.findall(r"{(\w+)}", template), "")
    for place in places:
        slots[place.slot] += place.xml.replace("@", place.word)
    for control in re.findall(r'form:id="(.*?)"', slots["forms"]):
        slots["shapes"] += f'<draw:control {_SIZE} draw:control="{control}"/>'
    if slots["forms"]:
        slots["forms"] = (
            f'<office:forms><form:form form:name="Form">{slots["forms"]}</form:form></office:forms>'
        )
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + flat(kind, template.format(**slots))
