//! Lays out and draws the panes of `watch`.

use agentlog_ledger::Verdict;
use agentlog_ledger::text::printable;
use agentlog_ledger::wording::{count, thousands};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph};

use super::controls::{Controls, Field, Pane};
use super::model::{Model, Row};
use crate::present::timeline::Tone;

const KEYS: &str = "q quit  space pause  f filter  / search  n next  tab pane  z zoom  esc reset";

/// `unseen` counts the events that a pause holds back.
pub fn screen(frame: &mut Frame, model: &Model, controls: &mut Controls, unseen: u64) {
    let [top, body, bottom] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
    frame.render_widget(status(model, controls, unseen), top);
    frame.render_widget(prompt(model, controls), bottom);
    if controls.is_zoomed {
        return pane(frame, body, controls.focus, model, controls);
    }
    let [upper, middle, events] = Layout::vertical([Fill(3), Fill(2), Fill(4)]).areas(body);
    let halves = Layout::horizontal([Fill(1), Fill(1)]);
    let ([processes, findings], [hosts, grants]) = (halves.areas(upper), halves.areas(middle));
    for (area, which) in [
        (processes, Pane::Processes),
        (findings, Pane::Findings),
        (hosts, Pane::Hosts),
        (grants, Pane::Grants),
        (events, Pane::Events),
    ] {
        pane(frame, area, which, model, controls);
    }
}

fn status<'a>(model: &'a Model, controls: &Controls, unseen: u64) -> Line<'a> {
    let verdict = match model.verdict {
        _ if model.failure.is_some() => " NOT VERIFIED ".to_owned().red(),
        verdict @ (Verdict::Live | Verdict::Complete) => format!(" {verdict} ").green(),
        verdict => format!(" {verdict} ").red(),
    };
    let lost = Span::raw(format!("{} lost  ", thousands(model.lost)));
    let mut spans = vec![
        verdict.reversed(),
        format!(" {}, ", count(model.count, "event")).into(),
        if model.lost > 0 { lost.red().bold() } else { lost },
    ];
    if controls.is_paused {
        spans.push(format!("PAUSED, {} new  ", thousands(unseen)).yellow().bold());
    }
    if !controls.filter.text.is_empty() {
        spans.push(format!("only \"{}\"  ", printable(&controls.filter.text)).yellow());
    }
    spans.push(model.title.as_str().bold());
    spans.into()
}

fn prompt(model: &Model, controls: &Controls) -> Line<'static> {
    let trouble = model.failure.as_ref().or(model.warning.as_ref());
    match (controls.typing, trouble) {
        (Some(Field::Filter), _) => format!("filter: {}_", printable(&controls.filter.text)).into(),
        (Some(Field::Search), _) => format!("search: {}_", printable(&controls.search.text)).into(),
        _ if controls.found_nothing => "no match among the events that are kept".yellow().into(),
        (None, Some(trouble)) => format!("q quit  {}", printable(trouble)).red().into(),
        (None, None) => KEYS.dim().into(),
    }
}

fn pane(frame: &mut Frame, area: Rect, pane: Pane, model: &Model, controls: &mut Controls) {
    let (is_focused, height) = (controls.focus == pane, usize::from(area.height.saturating_sub(2)));
    let offset = controls.offsets[pane as usize];
    let (name, mut rows) = match pane {
        Pane::Events => {
            let events = model.events().filter(|row| controls.passes(row));
            ("Events (UTC)", events.take(offset.saturating_add(height)).cloned().collect())
        }
        Pane::Processes => ("Processes", model.tree()),
        Pane::Findings => ("Findings", model.findings()),
        Pane::Hosts => ("Hosts", model.hosts()),
        Pane::Grants => ("Grants", model.grants()),
    };
    rows.retain(|row| controls.passes(row));
    let offset = offset.min(rows.len().saturating_sub(height));
    let mut lines: Vec<_> =
        rows[offset..].iter().take(height).map(|row| line(row, controls)).collect();
    let title = match pane {
        Pane::Events => {
            lines.reverse();
            format!(" {name} ")
        }
        _ => format!(" {name} ({}) ", rows.len()),
    };
    let border = if is_focused { Style::new().cyan() } else { Style::new().dim() };
    let block = Block::bordered().border_style(border).title(title.bold().not_dim());
    let left = if is_focused { controls.left } else { 0 };
    frame.render_widget(Paragraph::new(lines).block(block).scroll((0, left)), area);
    controls.offsets[pane as usize] = offset;
    if is_focused {
        controls.page = height;
    }
}

fn line<'a>(row: &'a Row, controls: &Controls) -> Line<'a> {
    let style = match row.tone {
        _ if controls.search.is_in(row) == Some(true) => Style::new().reversed(),
        Tone::Alarm => Style::new().red().bold(),
        Tone::Caution => Style::new().yellow(),
        Tone::Claim => Style::new().cyan(),
        Tone::Plain => Style::new(),
        Tone::Quiet => Style::new().dim(),
    };
    Line::styled(&*row.text, style)
}
