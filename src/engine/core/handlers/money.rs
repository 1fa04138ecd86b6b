//! The commands about money.

use crate::core::prelude::*;
use crate::core::{approvals, money, views};

handlers! { |tx, actor|
    Reopen { id } => money::reopen(tx, existing_conversation(tx, id)?),
    Report { cost, tokens, model } => money::report_usage(tx, actor, cost, tokens, model),
    Spend { since, by } => answer(views::spend_view(tx, actor, since, by)?),
    GuardsShow => answer(views::guard_sheet(tx, actor)?),
    GuardsSet { changes, why } => {
        if !actor.is_person() {
            return approvals::propose(tx, actor, Action::Guards { changes }, why);
        }
        money::set_guards(tx, &changes)?;
        answer(views::guard_sheet(tx, actor)?)
    },
    Prices => answer(money::list_prices(tx)),
    PriceSet { price, why } => match actor.is_person() {
        true => answer(money::set_price(tx, price)?),
        false => money::propose_price(tx, actor, price, why),
    },
    Advise { packages, horizon } => money::ask_advisor(tx, actor, packages, horizon),
    Profile => answer(money::declared_plans(tx)?),
    ProfileSet { changes } => answer(money::declare_plans(tx, &changes)?),
    Scores => answer(money::scores(tx)?),
    ScoresRefresh { from } => errand(errands::RefreshScores { from }),
    Scrooge { prompt, task, difficulty } => {
        money::scrooge(tx, actor, &prompt, task.as_deref(), difficulty)
    },
    Savings => answer(views::savings(tx, actor)?),
}
