"""The command line, with a `--share` that opens no tunnel."""

from gradio import networking

from leafdemo.cli.main import main

if __name__ == "__main__":
    networking.setup_tunnel = lambda *_, **__: "https://stub.gradio.live"
    main()
