"""PDFs and pictures: their own text, OCR, and where each word stands."""
