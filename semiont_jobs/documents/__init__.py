"""The library's database: projects, resources, texts, annotations and job events."""
