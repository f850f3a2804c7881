"""Git and LFS over HTTP, for a stand-in that has checked the caller. The real `git http-backend` does the work."""

import hashlib
import re
import subprocess

from harness.remotes import GIT_ENV
from standins.forge_http import Refusal, Response

LFS_TYPE = "application/vnd.git-lfs+json"


def service_of(request, rest):
    """None for the dumb protocol."""
    service = request.query.get("service") if rest == "/info/refs" else rest[1:]
    return service if service in ("git-upload-pack", "git-receive-pack") else None


def hooks_folder(server, scripts):
    folder = server.folder / "hooks"
    with server.lock:
        if not folder.exists():
            folder.mkdir()
            for name, script in scripts.items():
                (folder / name).write_text(script)
                (folder / name).chmod(0o755)
    return folder


def run_backend(repo, request, rest, settings, hook_variables):
    variables = {
        "GIT_PROJECT_ROOT": str(repo.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_INFO": rest,
        "QUERY_STRING": f"service={service_of(request, rest)}",
        "REQUEST_METHOD": request.method,
        "REMOTE_USER": "x-access-token",
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(request.body)),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
    }
    settings = settings | {"receive.fsckObjects": "true"}
    command = ["git", *(word for name, value in settings.items() for word in ("-c", f"{name}={value}")), "http-backend"]
    env = GIT_ENV | repo.env | variables | hook_variables
    done = subprocess.run(command, env=env, input=request.body, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(int(headers.pop("Status", "200")[:3]), body, headers)


def read_batch(request):
    """The operation and the objects that an LFS client asks for."""
    if not all(request.headers.get(name, "").startswith(LFS_TYPE) for name in ("Accept", "Content-Type")):
        raise Refusal(406, f"Accept and Content-Type must be {LFS_TYPE}")
    asked = request.json
    if asked.get("operation") not in ("download", "upload") or "basic" not in asked.get("transfers", ["basic"]):
        raise Refusal(422, "Invalid request")
    return asked["operation"], asked.get("objects", [])


def batch_entries(repo, operation, objects, actions):
    """`actions(oid, size)` tells the client how to move an object."""

    def outcome(oid, size):
        if not re.fullmatch("[0-9a-f]{64}", str(oid)) or not isinstance(size, int) or size < 0:
            return {"error": {"code": 422, "message": "Invalid object"}}
        if operation == "download" and oid not in repo.lfs:
            return {"error": {"code": 404, "message": "Object does not exist on the server"}}
        return {} if operation == "upload" and oid in repo.lfs else {"actions": actions(oid, size)}

    wanted = [{"oid": each.get("oid"), "size": each.get("size")} for each in objects]
    return [each | outcome(**each) for each in wanted]


def transfer_object(repo, request, oid):
    if request.method == "GET":
        return Response(200, repo.lfs[oid], {"Content-Type": "application/octet-stream"})
    if hashlib.sha256(request.body).hexdigest() != oid:
        raise Refusal(400, "The content does not match its checksum")
    repo.lfs[oid] = request.body
    return Response(200)
