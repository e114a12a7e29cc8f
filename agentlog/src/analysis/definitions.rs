//! Runs each file of `queries/views/` when a query first needs it, on whichever connection asks.
//!
//! DuckDB plans a statement on one core, and planning is most of what a small session costs. So
//! independent statements go to connections of their own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{panic, thread};

use anyhow::{Context, Result, ensure};

use super::catalog::{self, DEFINITIONS, SqlFile};
use super::database::{Database, explain};
use super::named::View;
use super::progress::Step;
use super::schedule::Schedule;
use super::selection::cores;

/// More than this only wait for the few tables that nearly all the others need.
const MAX_CONNECTIONS: usize = 6;

/// What all the connections to one database have in common.
#[derive(Default)]
pub(super) struct Definitions {
    schedule: Schedule,
    /// A variable belongs to one connection, so each runs every `SET VARIABLE` for itself.
    variables: Mutex<Vec<&'static str>>,
    give_up: OnceLock<Arc<AtomicBool>>,
}

impl Database {
    /// Makes ready whatever a person's SQL might use, however it is written.
    pub fn define_mentioned(&self, sql: &str) -> Result<()> {
        if catalog::asks_what_exists(sql) {
            View::all().try_for_each(|view| self.define(view.name))?;
        }
        self.define_all(&catalog::mentioned_by(sql))
    }

    /// Once this flag is set, no further statement starts.
    pub(super) fn give_up_when(&self, flag: Arc<AtomicBool>) {
        self.definitions.give_up.get_or_init(|| flag);
    }

    /// Makes ready what embedded SQL uses.
    pub(super) fn define_needed(&self, sql: &str) -> Result<()> {
        self.define_all(&catalog::needed_by(sql))
    }

    /// Creates a view, table or macro of `queries/views/`, and first all that it needs.
    pub fn define(&self, name: &str) -> Result<()> {
        self.define_all(&[name])
    }

    fn define_all(&self, names: &[&str]) -> Result<()> {
        let wanted = Vec::from_iter(names.iter().filter_map(|it| DEFINITIONS.get(it).copied()));
        if self.has_company.get() || self.definitions.schedule.has_done(&wanted) {
            return self.take_turns(&wanted);
        }
        self.together(cores().min(MAX_CONNECTIONS), &|this| this.take_turns(&wanted))
    }

    fn take_turns(&self, wanted: &[SqlFile]) -> Result<()> {
        let outer = self.under_way.borrow().clone();
        loop {
            let is_given_up =
                self.definitions.give_up.get().is_some_and(|it| it.load(Ordering::SeqCst));
            ensure!(!is_given_up, "the answer is no longer wanted");
            let Some(mut turn) = self.definitions.schedule.next(wanted, &outer)? else {
                return self.catch_up();
            };
            self.under_way.borrow_mut().extend(&turn.trail);
            turn.outcome = self.catch_up().and_then(|()| self.run_definition(turn.file));
            self.under_way.borrow_mut().truncate(outer.len());
        }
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
            let had_company = self.has_company.replace(true);
            let first = first(self);
            self.has_company.set(had_company);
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
        self.together((cores() + 1).min(MAX_CONNECTIONS).min(items.len()), &serve)
    }

    fn together(&self, count: usize, work: &(impl Fn(&Self) -> Result<()> + Sync)) -> Result<()> {
        match count {
            0 | 1 => work(self),
            _ => self.both(work, |other| other.together(count - 1, work)).map(drop),
        }
    }
}
