//! One attached terminal: carries input to its `App`, the app's effects to the engine, and frames back.
//!
//! A frame is drawn only after a change, and only once the terminal has shown the one before.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ratatui::layout::Rect;
use serde_json::Value;
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::attendance::Attendance;
use super::fetch::Fetcher;
use super::memory::Choice;
use super::reader::{self, Heard};
use super::start::start;
use super::{Outlet, Screens, notices, panes};
use crate::app::{App, Effect, Ticket};
use crate::data::TileId;
use crate::keys::Keymap;
use crate::look::{DiffText, Language, T};
use crate::panel::{Goto, Mode, Panel};
use crate::remote::input::Input;
use crate::remote::output::Output;
use crate::remote::wire::{Opened, ToApplication, ToTerminal};
use trantor_config::Config;
use trantor_model::{Caller, Result, SeatId};
use trantor_system::ipc;

const FRAME_GAP: Duration = Duration::from_millis(16);
/// How long a frame waits for the answers to the last key, so that a view does not flash empty.
const FRAME_PATIENCE: Duration = Duration::from_millis(80);
/// How long the next key waits for them, so that typing ahead acts on what the person expects.
const KEY_PATIENCE: Duration = Duration::from_secs(1);
const LARGEST: (u16, u16) = (1000, 500);

/// The last key asked the engine something, and the answer is not in yet.
struct Hold {
    since: Instant,
    ticket: Option<Ticket>,
}

#[derive(PartialEq)]
enum Terminal {
    Ready,
    Printing,
    Editing,
    Gone,
}

struct Session {
    screens: Screens,
    config: Arc<Config>,
    outlet: Outlet,
    app: App,
    output: Output,
    area: Rect,
    terminal: Terminal,
    fetcher: Fetcher,
    attendance: Attendance,
    commands: JoinSet<(Ticket, Result<Value>)>,
    /// Holds the seat's CLI for as long as the person is in its pane.
    take_over: JoinSet<Result<()>>,
    taken: Option<SeatId>,
    inputs: VecDeque<Input>,
    hold: Option<Hold>,
    /// The terminal has not yet shown the answer to the last key. Background work would take the processor from it.
    owes_frame: bool,
    dirty: bool,
    next_frame: Instant,
    /// A key went to a pane's program, whose next output is drawn without delay.
    awaits_echo: bool,
    panes: Vec<watch::Receiver<()>>,
}

fn area(columns: u16, rows: u16) -> Rect {
    Rect::new(0, 0, columns.min(LARGEST.0), rows.min(LARGEST.1))
}

pub async fn run(screens: Screens, mut terminal: OwnedReadHalf, outlet: Outlet) -> io::Result<()> {
    let ToApplication::Open(opening) = ToApplication::decode(&ipc::receive_frame(&mut terminal).await?)?
    else {
        return Err(io::Error::other("a terminal must open before anything else"));
    };
    let (config, unreadable) = super::current_config(&screens.handle);
    let (keys, mut complaints) = Keymap::new(&config.ui.keys);
    complaints.extend(unreadable);
    let (to_session, heard) = mpsc::unbounded_channel();
    let mut reading = JoinSet::new();
    reading.spawn(reader::read(terminal, screens.handle.clone(), keys.clone(), to_session));
    let mut session = Session {
        output: Output::new(opening.capabilities.clone()),
        area: area(opening.columns, opening.rows),
        app: start(&screens, &config, *opening, keys, complaints).await,
        config,
        fetcher: Fetcher::new(screens.handle.clone()),
        attendance: Attendance::new(screens.handle.clone()),
        screens,
        outlet,
        terminal: Terminal::Ready,
        commands: JoinSet::new(),
        take_over: JoinSet::new(),
        taken: None,
        inputs: VecDeque::new(),
        hold: Some(Hold { since: Instant::now(), ticket: None }),
        owes_frame: false,
        dirty: true,
        next_frame: Instant::now(),
        awaits_echo: false,
        panes: Vec::new(),
    };
    if session.attendance.used().await {
        session.app.greet(None);
    }
    session.serve(heard).await
}

/// However the session ends, what was being typed is kept.
impl Drop for Session {
    fn drop(&mut self) {
        self.app.keep_all_drafts();
        for effect in std::mem::take(&mut self.app.effects) {
            if let Effect::KeepDraft(name, draft) = effect {
                self.screens.keep_draft(name, draft);
            }
        }
    }
}

impl Session {
    async fn serve(mut self, mut heard: mpsc::UnboundedReceiver<Heard>) -> io::Result<()> {
        let handle = self.screens.handle.clone();
        let (mut changes, mut live) = (handle.changes(), handle.live_changes());
        let (mut shells, mut notices) = (self.screens.shells.watch(), self.screens.notices.subscribe());
        loop {
            self.catch_up().await?;
            if self.terminal == Terminal::Gone && self.inputs.is_empty() {
                return Ok(());
            }
            if self.frame_due().is_some_and(|due| due <= Instant::now()) {
                self.draw().await?;
            }
            let release = self.hold.as_ref().map(|hold| hold.since + KEY_PATIENCE);
            // The Board counts the seconds of a running gate.
            let mut cards = self.app.data.columns.iter().flat_map(|column| &column.cards);
            let tick = (!self.dirty
                && cards.any(|card| card.line.as_ref().is_some_and(|line| line.since.is_some())))
            .then(|| self.next_frame + Duration::from_secs(1));
            let deadline =
                [self.frame_due(), self.fetcher.deadline(), release, tick].into_iter().flatten().min();
            tokio::select! {
                Some(first) = heard.recv() => {
                    self.hear(first);
                    while let Ok(next) = heard.try_recv() {
                        self.hear(next);
                    }
                }
                Some(answered) = self.fetcher.answers.join_next() => {
                    if let Err(error) = self.fetcher.deliver(answered?, &mut self.app.data) {
                        self.app.complain(error);
                    }
                    self.app.refreshed();
                    self.dirty = true;
                }
                Some(finished) = self.commands.join_next() => {
                    let (ticket, answer) = finished?;
                    self.app.finished(ticket, answer);
                    self.fetcher.outdate(true);
                    if let Some(hold) = &mut self.hold {
                        hold.ticket.take_if(|awaited| *awaited == ticket);
                    }
                    self.dirty = true;
                }
                Some(ended) = self.take_over.join_next() => {
                    self.app.views.seats.leave_pane();
                    if let Err(error) = ended? {
                        self.app.complain(error);
                    }
                    self.dirty = true;
                }
                Ok(()) = changes.changed() => self.fetcher.outdate(false),
                Ok(notice) = notices.recv() => if self.app.focused != Some(true) {
                    self.output.notify(notices::TITLE, &notice);
                    self.dirty = true;
                },
                Ok(()) = shells.changed() => self.dirty = true,
                Ok(()) = live.changed(), if !self.dirty => self.dirty = true,
                () = panes::any_changed(&mut self.panes), if !self.dirty || self.awaits_echo => {
                    if std::mem::take(&mut self.awaits_echo) {
                        self.next_frame = Instant::now();
                    }
                    self.dirty = true;
                }
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => self.dirty |= deadline == tick,
            }
        }
    }

    fn hear(&mut self, heard: Heard) {
        match heard {
            Heard::Input(input) => return self.inputs.push_back(input),
            Heard::Gone => self.terminal = Terminal::Gone,
            Heard::Message(ToApplication::Shown) => {
                self.owes_frame &= self.hold.is_some();
                if self.terminal == Terminal::Printing {
                    self.terminal = Terminal::Ready;
                }
                return;
            }
            Heard::Message(ToApplication::Resize { columns, rows }) => {
                self.area = area(columns, rows);
                self.output.forget();
            }
            Heard::Message(ToApplication::Edited(text)) => {
                self.terminal = Terminal::Ready;
                self.output.forget();
                match text {
                    Ok(text) => self.app.edited(&text),
                    Err(cause) => self.app.complain(cause),
                }
            }
            Heard::Message(ToApplication::Opened(opened)) => {
                self.terminal = Terminal::Ready;
                self.output.forget();
                match opened {
                    Ok(Opened::Checkout) => {}
                    Ok(Opened::Copy) => self.app.caution(self.app.look.text(DiffText::OpenedCopy)),
                    Err(cause) => self.app.complain(cause),
                }
            }
            Heard::Message(ToApplication::Saved(Ok(path))) => {
                self.app.say(self.app.look.fill(T::Wrote, &[&path]))
            }
            Heard::Message(ToApplication::Saved(Err(cause))) => self.app.complain(cause),
            Heard::KillFailed(error) => self.app.complain(error),
            Heard::Message(ToApplication::Open(_) | ToApplication::Input(_)) => {}
        }
        self.dirty = true;
    }

    /// Handles the input that need not wait, and starts whatever the app wants.
    async fn catch_up(&mut self) -> io::Result<()> {
        self.app.data.now = SystemTime::now().into();
        panes::gather_tiles(&self.screens, &mut self.app);
        self.carry_out_effects().await?;
        self.fetcher.want(self.app.needs(), &self.app.data, !self.owes_frame);
        let awaited = self.fetcher.is_awaited();
        self.hold.take_if(|hold| (hold.ticket.is_none() && !awaited) || hold.since.elapsed() >= KEY_PATIENCE);
        while let Some(input) = self.inputs.pop_front() {
            if self.hold.is_some() && self.app.depends_on_data(&input) {
                self.inputs.push_front(input);
                break;
            }
            // While the person was away, time has moved on and night may have fallen.
            if input == Input::Focus(true) {
                self.output.ask_background();
                self.fetcher.outdate(false);
            }
            let before = (self.app.theme.clone(), self.app.look.language);
            let is_key = matches!(input, Input::Key(_));
            let is_use = !matches!(input, Input::Focus(false) | Input::Background { .. });
            if !(is_use && self.attendance.used().await && self.app.greet(Some(&input))) {
                self.app.input(input);
            }
            if is_key {
                self.hurry_frame();
            }
            self.remember(before);
            let ticket = self.carry_out_effects().await?;
            self.owes_frame = true;
            let wants_more = self.fetcher.want(self.app.needs(), &self.app.data, false);
            if (wants_more && self.fetcher.is_awaited()) || ticket.is_some() {
                self.hold = Some(Hold { since: Instant::now(), ticket });
            }
            panes::gather_tiles(&self.screens, &mut self.app);
            self.dirty = true;
        }
        Ok(())
    }

    /// A key's frame waits for no gap, and a key typed into a pane has nothing to show before its echo.
    fn hurry_frame(&mut self) {
        self.awaits_echo = self.app.views.seats.mode() == Mode::Pane;
        match (self.awaits_echo, self.dirty) {
            (false, _) => self.next_frame = Instant::now(),
            (true, false) => self.next_frame = Instant::now() + FRAME_GAP,
            (true, true) => {}
        }
    }

    fn remember(&mut self, (theme, language): (String, Language)) {
        let (app, config) = (&self.app, &self.config);
        self.screens.memory.update(|kept| {
            kept.project.clone_from(&app.data.project);
            kept.views.insert(app.data.project.as_deref().unwrap_or_default().to_owned(), app.view);
            if app.theme != theme {
                kept.theme = Some(Choice { value: app.theme.clone(), instead_of: config.ui.theme.clone() });
            }
            if app.look.language != language {
                let value = app.look.language.pick("en", "pt").to_owned();
                kept.language = Some(Choice { value, instead_of: config.ui.language.clone() });
            }
        });
    }

    /// Returns the last command started.
    async fn carry_out_effects(&mut self) -> io::Result<Option<Ticket>> {
        let mut started = None;
        for effect in std::mem::take(&mut self.app.effects) {
            match effect {
                Effect::Run(ticket, request) => {
                    let handle = self.screens.handle.clone();
                    self.commands.spawn(async move { (ticket, handle.call(Caller::Person, *request).await) });
                    started = Some(ticket);
                }
                Effect::Edit(text) => {
                    self.terminal = Terminal::Editing;
                    self.outlet.send(ToTerminal::Edit(text)).await?;
                }
                Effect::OpenFile(file) => {
                    self.terminal = Terminal::Editing;
                    self.outlet.send(ToTerminal::OpenFile(file)).await?;
                }
                Effect::KeepDraft(name, draft) => self.screens.keep_draft(name, draft),
                Effect::Save { name, text } => self.outlet.send(ToTerminal::Save { name, text }).await?,
                Effect::Copy(text) => self.output.copy(&text),
                Effect::Preview(card) => {
                    match self.screens.shells.preview(&self.screens.handle, card).await {
                        Ok(number) => self.app.go(Goto::Tile(TileId::Shell(number))),
                        Err(error) => self.app.complain(error),
                    }
                }
                Effect::OpenShell => self.open_shell(None).await,
                Effect::Wake(project) => self.open_shell(Some(format!("trantor open {project}"))).await,
                Effect::CloseShell(number) => self.screens.shells.close(number),
                Effect::Redraw => self.output.forget(),
                Effect::Detach => {
                    self.inputs.clear();
                    self.terminal = Terminal::Gone;
                    self.outlet.send(ToTerminal::Detach).await?;
                }
            }
        }
        let wanted = self.app.views.seats.taken_over();
        if std::mem::replace(&mut self.taken, wanted) != wanted {
            self.take_over = JoinSet::new();
            if let (Some(seat), handle) = (wanted, self.screens.handle.clone()) {
                self.take_over.spawn(async move {
                    handle.take_over(seat).await?.ended().await;
                    Ok(())
                });
            }
        }
        Ok(started)
    }

    /// `command` is typed into it, so that its output stays to be read.
    async fn open_shell(&mut self, command: Option<String>) {
        let (data, place) = (&self.app.data, self.app.place.clone());
        let root =
            data.project.as_ref().and_then(|id| data.project_named(id)).map(|project| project.root.clone());
        let cwd = root.or(place.as_ref().map(|place| place.cwd.clone())).unwrap_or_else(|| "/".into());
        let env = place.map_or_else(trantor_system::home::inherited_env, |place| place.env);
        match self.screens.shells.open(&self.screens.handle, cwd, env).await {
            Ok(number) => {
                if let (Some(command), Some(pane)) =
                    (command, self.screens.shells.watch().borrow().panes.get(&number))
                {
                    pane.send_paste(&command);
                    pane.send_key(crossterm::event::KeyCode::Enter.into());
                }
                self.app.shell_opened(number);
            }
            Err(error) => self.app.complain(error),
        }
    }

    fn frame_due(&self) -> Option<Instant> {
        let patient = self.hold.as_ref().map(|hold| hold.since + FRAME_PATIENCE);
        (self.dirty && self.terminal == Terminal::Ready)
            .then(|| self.next_frame.max(patient.unwrap_or(self.next_frame)))
    }

    async fn draw(&mut self) -> io::Result<()> {
        let began = Instant::now();
        self.panes = panes::gather_streams(&self.screens.handle, &mut self.app);
        let tiles: Vec<_> = self.app.data.tiles.iter().map(|(_, pane)| pane.changes()).collect();
        let (buffer, cursor) = self.app.draw(self.area);
        let in_sight = &self.app.views.seats.in_sight;
        self.panes.extend(tiles.into_iter().take(in_sight.end).skip(in_sight.start));
        let bytes = self.output.frame(buffer, cursor);
        self.dirty = false;
        // A flooded pane gets at most half of one core.
        self.next_frame = Instant::now() + began.elapsed().max(FRAME_GAP);
        if !bytes.is_empty() {
            self.terminal = Terminal::Printing;
            self.outlet.send(ToTerminal::Frame(bytes)).await?;
        } else if self.owes_frame && self.hold.is_none() {
            self.owes_frame = false;
            self.fetcher.want(self.app.needs(), &self.app.data, true);
        }
        Ok(())
    }
}
