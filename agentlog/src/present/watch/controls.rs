//! What the keys of `watch` do.

use std::ops::ControlFlow;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use regex::{Regex, RegexBuilder};

use super::model::{Model, Row};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Pane {
    #[default]
    Events,
    Processes,
    Findings,
    Hosts,
    Grants,
}

const PANES: [Pane; 5] = [Pane::Events, Pane::Processes, Pane::Findings, Pane::Hosts, Pane::Grants];

#[derive(Clone, Copy)]
pub enum Field {
    Filter,
    Search,
}

/// Typed text, matched literally in any case.
#[derive(Default)]
pub struct Needle {
    pub text: String,
    pattern: Option<Regex>,
}

impl Needle {
    fn edit(&mut self, change: impl FnOnce(&mut String)) {
        change(&mut self.text);
        let pattern = RegexBuilder::new(&regex::escape(&self.text)).case_insensitive(true).build();
        self.pattern = pattern.ok().filter(|_| !self.text.is_empty());
    }

    /// `None` when nothing was typed.
    pub fn is_in(&self, text: &str) -> Option<bool> {
        Some(self.pattern.as_ref()?.is_match(text))
    }
}

#[derive(Default)]
pub struct Controls {
    /// The panes of raw events are shown in place of the story.
    pub is_raw: bool,
    /// The story's rows that lie below the screen.
    pub story_offset: usize,
    pub is_paused: bool,
    pub is_zoomed: bool,
    pub focus: Pane,
    pub typing: Option<Field>,
    pub filter: Needle,
    pub search: Needle,
    pub found_nothing: bool,
    /// Rows scrolled past in each pane. Events count from the newest.
    pub offsets: [usize; PANES.len()],
    pub left: u16,
    /// The height of the focused pane, as last drawn.
    pub page: usize,
}

impl Controls {
    pub fn press(&mut self, key: KeyEvent, model: &Model) -> ControlFlow<()> {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            let is_interrupt = key.code == KeyCode::Char('c');
            return if is_interrupt { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        }
        self.found_nothing = false;
        if let Some(field) = self.typing {
            self.type_in(field, key.code, model);
            return ControlFlow::Continue(());
        }
        let (page, offset) = (self.page.max(1) as isize, self.offsets[Pane::Events as usize]);
        match key.code {
            KeyCode::Char('q') => return ControlFlow::Break(()),
            KeyCode::Char(' ' | 'p') if self.is_paused => self.resume(),
            KeyCode::Char(' ' | 'p') => self.is_paused = true,
            KeyCode::Char('e') => self.is_raw ^= true,
            KeyCode::Tab | KeyCode::BackTab | KeyCode::Char('z') if !self.is_raw => {
                self.is_raw = true
            }
            KeyCode::Char('f') => self.typing = Some(Field::Filter),
            KeyCode::Char('/') => {
                self.search = Needle::default();
                self.typing = Some(Field::Search);
            }
            KeyCode::Char('n') => self.find(model, |at| at > offset, false),
            KeyCode::Char('N') => self.find(model, |at| at < offset, true),
            KeyCode::Char('z') | KeyCode::Enter => self.is_zoomed ^= true,
            KeyCode::Tab => self.focus = PANES[(self.focus as usize + 1) % PANES.len()],
            KeyCode::BackTab => self.focus = PANES[(self.focus as usize + 4) % PANES.len()],
            KeyCode::Up | KeyCode::Char('k') => self.scroll(-1),
            KeyCode::Down | KeyCode::Char('j') => self.scroll(1),
            KeyCode::PageUp => self.scroll(-page),
            KeyCode::PageDown => self.scroll(page),
            KeyCode::Home | KeyCode::Char('g') => self.scroll(-isize::MAX),
            KeyCode::End | KeyCode::Char('G') => self.scroll(isize::MAX),
            KeyCode::Left | KeyCode::Char('h') => self.left = self.left.saturating_sub(20),
            KeyCode::Right | KeyCode::Char('l') => self.left = (self.left + 20).min(1000),
            KeyCode::Esc => *self = Self { is_raw: self.is_raw, ..Self::default() },
            _ => {}
        }
        ControlFlow::Continue(())
    }

    pub fn passes(&self, row: &Row) -> bool {
        self.filter.is_in(&row.text).unwrap_or(true)
    }

    fn resume(&mut self) {
        self.is_paused = false;
        self.story_offset = 0;
        self.offsets[Pane::Events as usize] = 0;
    }

    fn type_in(&mut self, field: Field, key: KeyCode, model: &Model) {
        let needle = match field {
            Field::Filter => &mut self.filter,
            Field::Search => &mut self.search,
        };
        match key {
            KeyCode::Char(character) => needle.edit(|text| text.push(character)),
            KeyCode::Backspace => needle.edit(|text| _ = text.pop()),
            KeyCode::Esc => needle.edit(String::clear),
            _ => {}
        }
        if matches!(key, KeyCode::Enter | KeyCode::Esc) {
            self.typing = None;
        }
        match (field, key) {
            (Field::Filter, _) => self.offsets = Default::default(),
            (Field::Search, KeyCode::Enter) => self.find(model, |_| true, false),
            (Field::Search, _) => {}
        }
    }

    /// Brings the newest match within reach to the bottom of the events, or the oldest.
    fn find(&mut self, model: &Model, is_in_reach: impl Fn(usize) -> bool, wants_oldest: bool) {
        let events = model.events().filter(|row| self.passes(row)).enumerate();
        let matches = events
            .filter(|(at, row)| is_in_reach(*at) && self.search.is_in(&row.text) == Some(true));
        match matches.take(if wants_oldest { usize::MAX } else { 1 }).last() {
            Some((at, _)) => {
                self.offsets[Pane::Events as usize] = at;
                (self.focus, self.is_raw, self.is_paused) = (Pane::Events, true, true);
            }
            None => self.found_nothing = true,
        }
    }

    /// Looking back through the events or the story pauses them, or they would slide away.
    fn scroll(&mut self, down: isize) {
        let is_events = self.focus == Pane::Events || !self.is_raw;
        let offset = if self.is_raw {
            &mut self.offsets[self.focus as usize]
        } else {
            &mut self.story_offset
        };
        *offset = offset.saturating_add_signed(if is_events { -down } else { down });
        self.is_paused |= is_events && *offset > 0;
    }
}
