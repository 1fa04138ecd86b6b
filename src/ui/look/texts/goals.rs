//! Goals of several projects.

texts! { GoalText:
    Also "Also in" "Também em",
    AlsoHint "more projects of this client; optional" "mais projetos deste cliente; opcional",
    About "Goal {} · led by {} · in {}" "Objetivo {} · liderado por {} · em {}",
    ToMerge "To merge, in this order, with {merge} on each project's board:" "Para integrar, nesta ordem, com {merge} no quadro de cada projeto:",
    MergeInto "{}: {} into {}" "{}: {} em {}",
}
