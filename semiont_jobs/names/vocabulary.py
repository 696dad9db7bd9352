"""The words in and beside names that grouping knows, in lower case, with no accent or dot."""

from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Title(NamedTuple):
    sex: str = ""
    honorific: str = ""
    """A title of which a person has only one: Miss Bennet is not Mrs. Bennet."""
    calling: str = ""
    """A profession. It tells Dr. Grant from Captain Grant, though either may also be Mr. Grant."""


_TITLES = {
    "mr mister monsieur herr herrn senor signor signore": Title("m", "mr"),
    "mrs missus mistress madame madam mme senora sra signora": Title("f", "mrs"),
    "miss mademoiselle mlle fraulein senorita signorina": Title("f", "miss"),
    "ms frau": Title("f"),
    "master": Title("m", "master"),
    "sir": Title("m", "sir"),
    "dame": Title("f", "dame"),
    "lord": Title("m", "lord"),
    "lady": Title("f", "lady"),
    "count baron viscount": Title("m", "lord"),
    "countess baroness duchess": Title("f", "lady"),
    "king emperor tsar czar sultan": Title("m", "king"),
    "queen empress": Title("f", "queen"),
    "prince": Title("m", "prince"),
    "princess": Title("f", "princess"),
    "pope": Title("m", "pope"),
    "saint st": Title("", "saint"),
    "uncle grandpa grandfather": Title("m", "", "family"),
    "aunt auntie grandma grandmother granny": Title("f", "", "family"),
    "father brother fr": Title("m", "", "church"),
    "mother sister": Title("f", "", "church"),
    "rev reverend parson pastor bishop archbishop cardinal rabbi imam": Title(calling="church"),
    "dr doctor prof professor": Title(calling="learning"),
    "captain capt colonel col major maj general gen lieutenant lt lieut sergeant sgt corporal cpl admiral "
    "adm commander cmdr": Title(calling="forces"),
    "inspector detective det constable officer superintendent sheriff": Title(calling="police"),
    "judge justice magistrate": Title(calling="court"),
    "president senator sen governor gov representative rep congressman congresswoman mayor minister premier "
    "chancellor secretary ambassador": Title(calling="government"),
    "hon honorable honourable chief prime vice deputy chairman chairwoman": Title(),
    "ceo director coach squire mx": Title(),
}
TITLES = {word: title for words, title in _TITLES.items() for word in words.split()}
ABBREVIATED_TITLES = _words(
    "mr mrs ms mx mme mlle sra st fr rev dr prof capt col maj gen lt lieut sgt cpl adm cmdr det sen gov "
    "rep hon"
)
BEFORE_GIVEN_NAMES = _words("sir dame")
WITHOUT_SURNAMES = _words("king queen prince princess pope saint")
"""The titles whose bearers use no surname: King John is not John Smith."""

GENERATIONS = {"jr": "jr", "junior": "jr", "sr": "sr", "senior": "sr"} | {
    numeral: numeral for numeral in _words("ii iii iv vi vii viii ix xi xii xiii xiv xv xvi")
}
DEGREES = _words("esq esquire phd md qc kc mp obe cbe mbe cpa")
PARTICLES = _words("van von der den de del della di da du dos la le al el bin ibn ter ten zu")
LINKS = _words("of the and for in on at to de du des la le der fur und")
"""The words that an acronym leaves out."""
NOT_EPITHETS = _words(
    "of and or for in on at to with from by than like elder younger eldest youngest other another two both"
)
"""The words that make another person: poor Isabella is Isabella, but the wife of Holmes is not Holmes."""

_LEGAL_FORMS = (
    "inc incorporated",
    "corp corporation",
    "co company",
    "ltd limited",
    *_words("llc llp lp plc gmbh ag kg se sa sas sarl spa srl nv bv ab asa oy oyj pty pte kk na"),
)
LEGAL_FORMS = {word: words.split()[0] for words in _LEGAL_FORMS for word in words.split()}
UNMISTAKABLE_FORMS = _words("inc incorporated corp corporation ltd llc llp plc gmbh")
TRADES = _words(
    "group holdings holding international industries enterprises technologies technology systems motor "
    "motors airlines airways pharmaceuticals communications platforms partners brothers sons and"
)
"""What a firm's name is commonly shortened by."""
BRANCHES = _words(
    "foundation trust fund research labs institute school college hospital press center centre museum "
    "library department division office committee council board union association club services europe "
    "asia america americas africa uk us usa china japan india canada north south east west of for state "
    "city county police"
)
"""What makes another body of a name: the Ford Foundation is not Ford."""
COMMON_OPENINGS = _words(
    "bank university department ministry court general national united american british european federal "
    "international royal new first state city house supreme high central global world north south east "
    "west"
)
SHORT_ACRONYMS = _words("us uk un eu")
"""The only acronyms of two letters that mean the same in any document."""

PERSON_TYPES = _words(
    "person persons people per character characters human individual author judge patient doctor witness "
    "employee politician speaker lawyer attorney personne persona"
)
ORGANIZATION_TYPES = _words(
    "organization organizations organisation organisations org company companies corporation business "
    "firm institution agency employer vendor supplier bank"
)

_WOMEN = """
abigail ada agatha agnes alice alison amanda amelia amy ana angela ann anna anne annie ashley barbara
beatrice becky bella bertha beth betsy betty brenda bridget carmen carol caroline carolyn catherine cathy
cecilia celia charlotte chloe christina christine claire clara claudia constance cynthia daisy deborah diana
diane donna dora doris dorothea dorothy edith edna eleanor elena elinor eliza elizabeth ella ellen elsie
emily emma esther ethel eva eve fanny fatima fiona flora florence frances georgiana gertrude gloria grace
hannah harriet hattie heather helen helena henrietta hester hilda hillary ida ingrid irene isabel isabella
jacqueline jane janet jennifer jenny jessica joan joanna josephine joyce judith julia julie karen kate
katharine katherine kathleen kathryn katie kimberly kitty laura lauren lily linda lisa lizzy lois louisa
louise lucy lydia mabel maggie margaret maria marian marianne marie marilyn martha mary matilda maud megan
melissa michelle mildred miriam molly monica nancy natalie natasha nell nellie nicole nina nora olga olivia
pamela patricia paula peggy penelope phoebe polly priya prudence rachel rebecca rosa rose ruth sally
samantha sandra sara sarah sharon shirley sofia sonia sophia sophie stella stephanie susan susanna sylvia
teresa theresa ursula valerie vera victoria violet virginia wendy
"""
_MEN = """
aaron abraham adam ahmed alan albert alexander alfred andrew anthony antonio archibald arthur ben benjamin
bernard bill billy bob brian bruce carl carlos charles charlie christopher daniel david dennis dick donald
douglas edgar edmund edward edwin eric ernest eugene francis frank fred frederick gary geoffrey george
gerald gilbert gregory hans harold harry henry herbert horace howard hugh ian isaac ivan jack jacob james
jason jeffrey jeremy jim jimmy joe john johnny jonathan jose joseph joshua juan karl keith kenneth kevin
larry lawrence leonard lewis louis luis luke mark martin matthew michael mike mohammed muhammad nathan
nathaniel ned nicholas oliver oscar patrick paul peter philip pierre ralph raymond reginald richard robert
roger ronald ryan samuel scott silas simon stephen steve steven theodore thomas tim timothy tom tommy tony
victor vincent walter will william
"""
SEXES = dict.fromkeys(_WOMEN.split(), "f") | dict.fromkeys(_MEN.split(), "m")
"""The sex of common given names, so that Mr. Bennet does not join Jane Bennet."""

NOT_PEOPLE = _words(
    """
    the of and for all everyone everybody staff team teams group list lists members users recipients
    undisclosed customers customer clients partners department dept division office desk helpdesk help support
    service services sales marketing billing accounts accounting account finance payroll invoices orders
    purchasing procurement legal compliance hr resources recruiting careers jobs security operations ops
    engineering developers dev devel management managers board committee council admin administrator
    administration reception info contact hello enquiries news newsletter digest announce announcements press
    alerts notification notifications updates noreply reply donotreply mailer daemon postmaster webmaster mail
    delivery system systems bot calendar room project company holdings bank university institute school
    college hospital foundation association society club agency authority ministry airlines insurance
    logistics shipping consulting solutions technologies software store shop hotel
    """
)
"""The words of a display name or a mailbox that show a list, a team, a firm or a program."""
CAPITAL_FORMS = tuple(f" {form}" for form in _words("AG KG SE SA S.A. AS ASA AB BV B.V. NV N.V. Oy Co. LLP"))
"""Legal forms that are also names, unless they are written so."""
