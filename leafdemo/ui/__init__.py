"""The Gradio page, and the only place that imports gradio."""
