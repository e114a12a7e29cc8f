//! Lines that name bulk content stored beside the ledger.
