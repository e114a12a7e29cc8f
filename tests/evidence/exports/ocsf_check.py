"""Validates each line of a file against the published OCSF 1.8 schema of its class."""

import json
import sys
from functools import cache

from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

SCHEMA = OcsfJsonSchemaEmbedded(get_ocsf_schema(version="1.8.0"))


@cache
def validator(class_uid, profiles):
    name = SCHEMA.lookup_class_name_from_uid(class_uid)
    return Draft202012Validator(SCHEMA.get_class_schema(class_name=name, profiles=list(profiles)))


with open(sys.argv[1]) as lines:
    for line in lines:
        event = json.loads(line)
        errors = validator(event["class_uid"], tuple(event["metadata"]["profiles"])).iter_errors
        print(json.dumps([f"{error.json_path}: {error.message}" for error in errors(event)]))
