"""Reads the objects of a listing, for which botocore's general parser takes several times as long.

Every grep, search and glob lists first. All else in the reply is still left to botocore.
"""

from contextlib import suppress
from datetime import datetime
from typing import Any
from xml.etree import ElementTree

from scopefs.backends.s3.objects import Reply

EVENT = "before-parse.s3.ListObjectsV2"


def take_contents(response_dict: Reply, customized_response_dict: Reply, **_: Any) -> None:
    """Move the objects from the body to the result. Anything unexpected stays as it is."""
    with suppress(ElementTree.ParseError, KeyError, ValueError):
        root = ElementTree.fromstring(response_dict["body"])
        namespace = root.tag.removesuffix("ListBucketResult")
        tag = f"{namespace}Contents"
        if contents := [_entry(node, namespace) for node in root if node.tag == tag]:
            root[:] = [node for node in root if node.tag != tag]
            response_dict["body"] = ElementTree.tostring(root)
            customized_response_dict["Contents"] = contents


def _entry(node: ElementTree.Element, namespace: str) -> Reply:
    fields = {field.tag.removeprefix(namespace): field.text or "" for field in node}
    return {
        "Key": fields["Key"],
        "ETag": fields["ETag"],
        "Size": int(fields["Size"]),
        "LastModified": datetime.fromisoformat(fields["LastModified"]),
    }
