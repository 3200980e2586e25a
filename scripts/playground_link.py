"""Links into the playground. The code travels in the fragment, which a browser sends to no server.

playground/page/links.js reads and writes the same form.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from urllib.parse import urlencode


def fragment(
    files: Mapping[str, str], *, language: str = "en", view: str = "story", options: str = ""
) -> str:
    """The first file is the one that runs. `options` are the command line's, such as `--devices 2`."""
    project = {"files": list(files.items()), "options": options}
    packed = zlib.compress(json.dumps(project, ensure_ascii=False).encode(), level=9)
    code = base64.urlsafe_b64encode(packed).decode().rstrip("=")
    return "#" + urlencode({"code": code, "lang": language} | ({} if view == "story" else {"view": view}))
