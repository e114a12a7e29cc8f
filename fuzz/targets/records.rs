#![no_main]

agentlog_fuzz::target!(RECORDS);
