"""Self-signed certificates for servers on loopback."""

import ssl
import subprocess


class Certificate:
    """`path` is the file for a client to trust, and `context` presents it. `label` tells apart two for one name.
    With an `issuer`, that one is the file to trust. A `name` of digits and dots is an IP address."""

    def __init__(self, folder, name, label=None, issuer=None, ed25519=False):
        label = label or name
        self.path, key = folder / f"{label}.pem", folder / f"{label}.key"
        kind = ["ed25519"] if ed25519 else ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        names = ("IP:" if name.replace(".", "").isdigit() else "DNS:") + name
        command = ["openssl", "req", "-x509", "-newkey", *kind, "-nodes"]
        command += ["-subj", f"/CN={label}", "-addext", f"subjectAltName={names}", "-out", self.path, "-keyout", key]
        if issuer:
            command += ["-CA", issuer.path, "-CAkey", issuer.path.with_suffix(".key")]
        subprocess.run(command, check=True, capture_output=True)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.path, key)
