//! Scrubs JSON, in which a field's name or an earlier item can say that a string is a secret.

use std::borrow::Cow;
use std::mem;

use serde_json::Value;

use super::{Scrubber, names};

impl Scrubber {
    pub fn json(&self, value: &mut Value) {
        self.field("", value);
    }

    fn field(&self, name: &str, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(clean) = self.named(name, text) {
                    *text = clean;
                }
            }
            // A list of strings may be a command, or the lines of a diff.
            Value::Array(items)
                if items.iter().all(Value::is_string) && !names::is_secret(name) =>
            {
                self.argv(items.iter_mut().filter_map(|item| match item {
                    Value::String(text) => Some(text),
                    _ => None,
                }));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.field(name, item)),
            Value::Object(fields) => {
                // Headers and variables often come as `{"name": …, "value": …}`.
                let label = fields.get("name").and_then(Value::as_str).unwrap_or("").to_owned();
                for (name, mut item) in mem::take(fields) {
                    self.field(if name == "value" { &label } else { &name }, &mut item);
                    fields.insert(self.text(&name).into_owned(), item);
                }
            }
            _ => {}
        }
    }
}
