"""The smallest packages of each kind, for registries on loopback."""

import io
import json
import tarfile
import zipfile


def tar_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npm_archive(name, version):
    manifest = json.dumps({"name": name, "version": version})
    return tar_of({"package/package.json": manifest, "package/index.js": f"console.log('{name} is {version}')"})


def wheel(name, version):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {f"{name}.py": f"VERSION = {version!r}\n", f"{info}/METADATA": metadata, f"{info}/RECORD": ""}
    return zip_of(files | {f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"})


def go_module(path, version):
    source = f"package {path.split('/')[-1]}\n"
    return zip_of({f"{path}@{version}/go.mod": f"module {path}\n", f"{path}@{version}/a.go": source})


def pom(group, artifact, version, more="<packaging>pom</packaging>"):
    names = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
    return f"<project><modelVersion>4.0.0</modelVersion>{names}{more}</project>"
