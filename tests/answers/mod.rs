//! The responder's questions.
