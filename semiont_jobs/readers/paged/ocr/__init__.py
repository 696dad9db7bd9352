"""OCR, through the Tesseract program."""
