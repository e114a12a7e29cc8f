#![no_main]

agentlog_fuzz::target!(DNS);
