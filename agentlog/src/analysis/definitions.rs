//! Runs each file of `queries/views/` when a query first needs it, on whichever connection asks.
//!
//! DuckDB plans a statement on one core, and planning is most of what a small session costs. So
//! independent statements go to connections of their own.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{panic, thread};

use anyhow::{Context, Result, anyhow, ensure};

use super::catalog::{self, DEFINITIONS, SqlFile};
use super::database::{Database, explain};
use super::named::View;
use super::progress::Step;

/// More than this only wait for the few tables that nearly all the others need.
const MAX_CONNECTIONS: usize = 6;

/// What all the connections to one database have in common.
pub(super) struct Definitions {
    outcomes: HashMap<&'static str, OnceLock<Result<(), String>>>,
    /// A variable belongs to one connection, so each runs every `SET VARIABLE` for itself.
    variables: Mutex<Vec<&'static str>>,
    give_up: OnceLock<Arc<AtomicBool>>,
}

impl Default for Definitions {
    fn default() -> Self {
        let outcomes = catalog::files_in("views").map(|file| (file.name, OnceLock::new()));
        Self { outcomes: outcomes.collect(), variables: Mutex::default(), give_up: OnceLock::new() }
    }
}

impl Database {
    /// Makes ready whatever a person's SQL might use, however it is written.
    pub fn define_mentioned(&self, sql: &str) -> Result<()> {
        if catalog::asks_what_exists(sql) {
            View::all().try_for_each(|view| self.define(view.name))?;
        }
        catalog::mentioned_by(sql).into_iter().try_for_each(|name| self.define(name))?;
        self.catch_up()
    }

    /// Once this flag is set, no further statement starts.
    pub(super) fn give_up_when(&self, flag: Arc<AtomicBool>) {
        self.definitions.give_up.get_or_init(|| flag);
    }

    /// Makes ready what embedded SQL uses.
    pub(super) fn define_needed(&self, sql: &str) -> Result<()> {
        catalog::needed_by(sql).into_iter().try_for_each(|name| self.define(name))?;
        let is_given_up =
            self.definitions.give_up.get().is_some_and(|it| it.load(Ordering::SeqCst));
        ensure!(!is_given_up, "the answer is no longer wanted");
        self.catch_up()
    }

    /// Creates a view, table or macro of `queries/views/`, and first all that it needs.
    pub fn define(&self, name: &str) -> Result<()> {
        let Some(file) = DEFINITIONS.get(name) else { return Ok(()) };
        if !self.visited.borrow_mut().insert(file.name) {
            return Ok(());
        }
        // Before this file is claimed, so that no two connections can wait for each other.
        self.define_needed(file.sql)?;
        let run = || self.run_definition(*file).map_err(|error| format!("{error:#}"));
        let outcome = self.definitions.outcomes[file.name].get_or_init(run);
        outcome.clone().map_err(|message| anyhow!(message))
    }

    fn run_definition(&self, file: SqlFile) -> Result<()> {
        let _step = Step::begin(format!("working out {}", file.name.replace('_', " ")));
        self.run_script(file.sql).with_context(|| format!("cannot compute `{}`", file.name))?;
        match super::FILLED_BY_CODE.iter().find(|(table, _)| *table == file.name) {
            Some((_, fill)) => fill(self),
            None => Ok(()),
        }
    }

    /// Runs embedded statements. Each must end its line, and a `SET VARIABLE` must be one line.
    pub(super) fn run_script(&self, sql: &'static str) -> Result<()> {
        for statement in sql.split_terminator(";\n") {
            self.with_room(|| self.connection.execute_batch(statement))?;
        }
        let mut all = self.definitions.variables.lock().unwrap_or_else(PoisonError::into_inner);
        all.extend(sql.lines().filter(|line| line.starts_with("SET VARIABLE")));
        Ok(())
    }

    fn catch_up(&self) -> Result<()> {
        let all = self.definitions.variables.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let due = &all[self.variables_set.replace(all.len())..];
        due.iter()
            .try_for_each(|statement| self.connection.execute_batch(statement).map_err(explain))
    }

    /// Does two things at once, the second on a connection of its own.
    pub fn both<A, B: Send>(
        &self,
        first: impl FnOnce(&Self) -> Result<A>,
        second: impl FnOnce(&Self) -> Result<B> + Send,
    ) -> Result<(A, B)> {
        let other = self.another()?;
        thread::scope(|scope| {
            let second = scope.spawn(move || second(&other));
            let first = first(self);
            Ok((first?, second.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?))
        })
    }

    /// Shares `items` among several connections, which take them in order.
    pub fn each<T: Sync>(
        &self,
        items: &[T],
        work: impl Fn(&Self, &T) -> Result<()> + Sync,
    ) -> Result<()> {
        let queue = Mutex::new(items.iter());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let serve = |this: &Self| std::iter::from_fn(next).try_for_each(|item| work(this, item));
        // One more than there are cores, as one is often waiting for another's table.
        let wanted = thread::available_parallelism().map_or(1, NonZero::get) + 1;
        self.together(wanted.min(MAX_CONNECTIONS).min(items.len()), &serve)
    }

    fn together(&self, count: usize, work: &(impl Fn(&Self) -> Result<()> + Sync)) -> Result<()> {
        match count {
            0 | 1 => work(self),
            _ => self.both(work, |other| other.together(count - 1, work)).map(drop),
        }
    }
}
