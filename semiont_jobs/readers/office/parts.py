"""The parts of a DOCX, XLSX or PPTX file, and the lists by which all their text is accounted for."""

from dataclasses import dataclass

from semiont_jobs.readers.office.draft import Draft
from semiont_jobs.readers.office.inventory import PICTURES, Inventory
from semiont_jobs.readers.office.package import Element, Package

OOXML = Inventory(
    read="""
        t text strCache multiLvlStrCache strLit strDim dlblRangeCache cat tx txData name
        headerFooter sheetData
    """,
    textless="""
        pPr rPr spPr tcPr sdtPr extLst ClientData LinkType LockedField FieldCodes fldData binData
        instrText delInstrText delText positionH positionV sizeRelH sizeRelV
        f nf formula formula1 formula2 calculatedColumnFormula totalsRowFormula xmlColumnPr definedNames
        from to authors numCache numLit numDim separator binary tableStyleId tableStyle timing transition
        fileVersion revisionPtr
    """,
    # Unused templates show nowhere. A thumbnail, a pivot cache and a diagram's drawing repeat what is read.
    textless_parts=f"""
        {PICTURES} */media/* *.rels ?content_types?.xml docprops/* docmetadata/* customxml/* customui/*
        _xmlsignatures/* ?trash?/* *.ds_store __macosx/* */theme/* */fonts/* */printersettings/*
        */vbaproject*.bin */vbadata.xml */attachedtoolbars.bin */diagrams/layout* */diagrams/colors*
        */diagrams/quickstyle* */diagrams/drawing* */charts/style* */charts/colors*
        word/styles*.xml word/*settings.xml word/fonttable.xml word/glossary/* word/intelligence*.xml
        xl/calcchain.* xl/metadata.* xl/externallinks/* xl/pivotcache/* xl/pivottables/* xl/revisions/*
        xl/tables/*.bin xl/worksheets/binaryindex* xl/customproperty* xl/volatiledependencies.* xl/xmlmaps.xml
        xl/richdata/* xl/featurepropertybag/*
        ppt/slidelayouts/* ppt/slidemasters/* ppt/notesmasters/* ppt/handoutmasters/* ppt/tablestyles.xml
        ppt/drawings/*.vml ppt/changesinfos/*
    """,
)


@dataclass(frozen=True)
class Parts:
    package: Package
    draft: Draft

    def xml(self, name: str, data: bytes | None = None) -> Element:
        """Parse a part that is about to be read, and warn of the text in it that will not be."""
        root = self.package.optional(name, self.draft, data)
        OOXML.check_elements(root, self.draft)
        return root

    def linked(self, source: str, *kinds: str) -> list[Element]:
        return [self.xml(name) for name in self.package.linked(source, *kinds)]
