//! A seat that takes a role which may not read content keeps nothing that it was told before.

use super::super::access::Actor;
use super::*;
use crate::store::MailFilter;

/// The setting that holds, for each such seat, the last message of its earlier role.
const SEALED: &str = "sealed_mail";

type Seals = BTreeMap<String, MessageId>;

impl Core {
    /// Its unread mail becomes dead letters, for the person to send on. The caller saves the seat.
    pub(in crate::engine::core) fn forget_content(&mut self, seat: &mut Seat, role: Role) -> Result<()> {
        let (address, name) = (seat.address.clone(), seat.address.name());
        // The turn would give its mail back, and its session too.
        if !self.is_free(seat) {
            return Err(Error::refused(format!(
                "{address} is at work on what a seat of the role {role} may not read; wait, or run `trantor stop {name}` first"
            )));
        }
        seat.session = None;
        self.settle_handoffs(&address, HandoffState::Cancelled)?;
        let mut kept = Vec::new();
        for &delivery in Delivery::ALL {
            for message in self.store.mailbox(&address, delivery, None)? {
                kept.push(message.id);
                self.bury(message, &format!("{address} took the role {role}, which may not read it"))?;
            }
        }
        if let Some(last) = self.store.messages(&MailFilter::default(), Some(1))?.items.pop() {
            let mut seals: Seals = self.store.setting(SEALED)?;
            seals.insert(address.to_string(), last.id);
            self.store.set_setting(SEALED, &seals)?;
        }
        if kept.is_empty() {
            return Ok(());
        }
        kept.sort();
        let text = format!(
            "{address} took the role {role}, which may not read its earlier mail: {}.\n\
             `trantor dead-letters` shows it, and `trantor forward ID SEAT` sends it on.",
            text::headline(&text::numbers(kept), 200)
        );
        self.alert(self.notices(&seat.client, seat.project.as_ref())?.id, MessageKind::Warning, text)
    }

    /// The caller may not see mail up to this, unless the person has sent it to them again.
    pub(in crate::engine::core) fn sealed_for(&self, actor: &Actor) -> Result<Option<MessageId>> {
        match &actor.seat {
            Some(seat) if !seat.has(Right::Read) => {
                Ok(self.store.setting::<Seals>(SEALED)?.remove(&seat.address.to_string()))
            }
            _ => Ok(None),
        }
    }
}
