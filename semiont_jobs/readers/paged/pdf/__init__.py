"""PDFs, through PDFium. All but `text` run in the parser's own process."""
