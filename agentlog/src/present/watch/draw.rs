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
use super::story;
use crate::analysis::answer::Severity;
use crate::present::answer;
use crate::present::timeline::Tone;

const STORY_KEYS: &str = "q quit  e raw events  space pause  ↑↓ scroll  f filter  esc reset";
const RAW_KEYS: &str = "q quit  e story  space pause  f filter  / search  n next  tab pane  z zoom";

/// `unseen` counts the events that a pause holds back.
pub fn screen(
    frame: &mut Frame,
    model: &Model,
    controls: &mut Controls,
    layout: &mut story::Layout,
    unseen: u64,
) {
    let [top, body, bottom] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
    frame.render_widget(status(model, controls, unseen), top);
    frame.render_widget(prompt(model, controls), bottom);
    if !controls.is_raw {
        return story(frame, body, model, controls, layout);
    }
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
    if model.telling.is_loading() {
        spans.push("loading…  ".yellow());
    } else if model.telling.is_behind() {
        spans.push("updating…  ".dim());
    }
    for (severity, style) in
        [(Severity::High, Style::new().red()), (Severity::Medium, Style::new().yellow())]
    {
        if let found @ 1.. = model.telling.count(severity) {
            spans.push(Span::styled(format!("{found} {}  ", severity.name()), style.bold()));
        }
    }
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
        (None, None) if controls.is_raw => RAW_KEYS.dim().into(),
        (None, None) => STORY_KEYS.dim().into(),
    }
}

/// The newest rows are at the bottom.
fn story(
    frame: &mut Frame,
    area: Rect,
    model: &Model,
    controls: &mut Controls,
    layout: &mut story::Layout,
) {
    let rows = layout.rows(&model.telling, area.width.into()).iter().chain(model.telling.fresh());
    let rows: Vec<_> = rows.filter(|it| controls.filter.is_in(&it.text) != Some(false)).collect();
    controls.page = area.height.into();
    controls.story_offset = controls.story_offset.min(rows.len().saturating_sub(controls.page));
    let end = rows.len() - controls.story_offset;
    let styled = |row: &&answer::Line| {
        let style = match row.tone {
            answer::Tone::Alarm => Style::new().red().bold(),
            answer::Tone::Caution => Style::new().yellow(),
            answer::Tone::Strong => Style::new().cyan().bold(),
            answer::Tone::Plain => Style::new(),
            answer::Tone::Quiet => Style::new().dim(),
        };
        Line::styled(row.text.clone(), style)
    };
    let mut lines: Vec<_> =
        rows[end.saturating_sub(controls.page)..end].iter().map(styled).collect();
    if !model.telling.is_loading() && !model.telling.has_calls() && lines.len() + 2 <= controls.page
    {
        lines.splice(
            ..0,
            ["No tool call has been reported. Press e for the raw events.".dim().into(), "".into()],
        );
    }
    frame.render_widget(Paragraph::new(lines).scroll((0, controls.left)), area);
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
        Pane::Findings | Pane::Grants if model.telling.is_loading() => {
            format!(" {name} (loading) ")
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
        _ if controls.search.is_in(&row.text) == Some(true) => Style::new().reversed(),
        Tone::Alarm => Style::new().red().bold(),
        Tone::Caution => Style::new().yellow(),
        Tone::Claim => Style::new().cyan(),
        Tone::Plain => Style::new(),
        Tone::Quiet => Style::new().dim(),
    };
    Line::styled(&*row.text, style)
}
