"""The little of the Hugging Face Hub that leafdemo uses, served from a folder on loopback."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

COMMIT = "c" * 40
TOKEN = "hf_stand_in"


class StandInHub(ThreadingHTTPServer):
    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.url = root, f"http://127.0.0.1:{self.server_port}"
        self.private, self.gated, self.claimed_sizes = set(), set(), {}
        self.requests, self.bytes_sent = [], 0
        self.cutting = False
        self.refusing = 0  # a status to answer everything with
        self.viewed = {}  # the dataset viewer's rows, by split, each a photo and its other cells
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def repo(self, name, kind="models"):
        folder = self.root / kind / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append((self.command, path, self.headers.get("Authorization")))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.refusing:
            return self.send({"error": "the stand-in's reason"}, self.server.refusing)
        if path == "/rows" or path.startswith("/cached-assets/"):
            return self.view(path)
        if path == "/api/validate-yaml":
            return self.send({})
        if path == "/api/repos/create":
            return self.create(json.loads(body))
        found = re.fullmatch(
            r"(?:/api)?(?:/(models|datasets|spaces))?/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)/?(.*))?",
            path,
        )
        if not found:
            return self.send({}, 404)
        kind, repo, action, revision, rest = found.groups()
        folder = self.server.root / (kind or "models") / repo
        if not folder.is_dir() or (repo in self.server.private and not self.logged_in()):
            return self.send({}, 401, {"X-Error-Code": "RepoNotFound"})
        if revision not in (None, "main", COMMIT):
            return self.send({}, 404, {"X-Error-Code": "RevisionNotFound"})
        files = {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*"))}
        if action == "resolve":
            return self.resolve(repo, files.get(rest))
        if action == "tree":
            deep = "recursive=true" in self.path.lower()
            below = [
                n for n in files if n.rpartition("/")[0] == rest or (deep and n.startswith(rest))
            ]
            if rest and not below:
                return self.send({}, 404, {"X-Error-Code": "EntryNotFound"})
            return self.send([self.entry(name, files[name]) for name in below])
        if action == "paths-info":
            asked = parse_qs(body.decode()).get("paths", [])
            return self.send([self.entry(name, files[name]) for name in asked if name in files])
        if action == "preupload":
            listed = json.loads(body)["files"]
            return self.send(
                {"files": [f | {"uploadMode": "regular", "shouldIgnore": False} for f in listed]}
            )
        if action == "commit":
            return self.commit(repo, folder, body)
        siblings = [
            {"rfilename": name, "size": self.server.claimed_sizes.get(name, path.stat().st_size)}
            for name, path in files.items()
            if path.is_file()
        ]
        private = repo in self.server.private
        return self.send({"id": repo, "sha": COMMIT, "private": private, "siblings": siblings})

    do_HEAD = do_POST = do_GET

    def logged_in(self):
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def entry(self, name, path):
        kind = "file" if path.is_file() else "directory"
        return {"type": kind, "path": name, "size": path.stat().st_size, "oid": COMMIT}

    def view(self, path):
        if path != "/rows":
            split, offset = path.split("/")[2:]
            return self.send(self.server.viewed[split][int(offset)][0])
        query = {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()}
        split, offset = query["split"], int(query["offset"])
        if split not in self.server.viewed:
            return self.send({"error": "Not found."}, 404)
        image = {"src": f"{self.server.url}/cached-assets/{split}/{offset}?Signature=s"}
        row = {"image": image, **self.server.viewed[split][offset][1]}
        return self.send({"rows": [{"row_idx": offset, "row": row}]})

    def create(self, request):
        if not self.logged_in():
            return self.send({}, 401)
        repo = f"{request['organization']}/{request['name']}"
        kind = f"{request.get('type') or 'model'}s"
        is_new = not (self.server.root / kind / repo).exists()
        if is_new and (request.get("private") or request.get("visibility") == "private"):
            self.server.private.add(repo)
        self.server.repo(repo, kind)
        return self.send({"url": f"{self.server.url}/{repo}"})

    def commit(self, repo, folder, body):
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                (path := folder / line["value"]["path"]).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(base64.b64decode(line["value"]["content"]))
            elif line["key"] == "deletedFile":
                (folder / line["value"]["path"]).unlink()
        return self.send(
            {"commitUrl": f"{self.server.url}/{repo}/commit/{COMMIT}", "commitOid": COMMIT}
        )

    def resolve(self, repo, path):
        if repo in self.server.gated:
            return self.send({}, 403, {"X-Error-Code": "GatedRepo"})
        if path is None:
            return self.send({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})
        content = path.read_bytes()
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if part := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            return self.send(content[int(part[1]) : int(part[2] or len(content)) + 1], 206, headers)
        return self.send(content, 200, headers)

    def send(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            if self.server.cutting and self.path.endswith(".safetensors"):
                content = b""  # and the connection closes, short of the stated length
            self.server.bytes_sent += len(content)
            self.wfile.write(content)
