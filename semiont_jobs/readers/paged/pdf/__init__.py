"""PDFs, through PDFium. These modules run in the parser's own process."""
