"""Writes and reads exported pages."""

import json
import re

from support.commands import get_output


def export_page(path, *arguments):
    get_output("export", *arguments, "--out", path)
    return path


def read_script(path, element_id):
    return re.search(rf'(?s)<script [^>]*id="{element_id}">(.*?)</script>', path.read_text("utf-8"))[1]


def read_description(path):
    return json.loads(read_script(path, "description"))
