//! The one table of actions. It feeds the keys, the footer, the help screen and the palette.
//! A comment on an action goes into `docs/reference/keys.md`.

use super::look::Language;
use super::views::View;

/// Where an action applies, and under which heading the help lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Everywhere but in a text box or a focused pane, as are `Views` and `Moves`.
    General,
    Views,
    Moves,
    /// In text boxes.
    Writing,
    In(View),
    /// In the Learning sidebar.
    Lessons,
    /// In the Access sidebar.
    Access,
    /// In the Schedules sidebar.
    Schedules,
    /// In the Phone sidebar.
    Phone,
    /// On a ticket, wherever one is selected.
    Tickets,
    /// On a card that has work to read.
    Review,
    /// On the review screen.
    Diff,
    /// In the list of goals.
    Goals,
}

impl Group {
    /// The view in which the person picks what its actions are for.
    pub fn view(self) -> Option<View> {
        match self {
            Self::In(view) => Some(view),
            Self::Tickets | Self::Review | Self::Diff => Some(View::Board),
            _ => None,
        }
    }

    /// A panel offers this action of another group beside those of this one.
    fn borrows(self, action: Action) -> bool {
        use Action::*;
        match self {
            Self::Tickets | Self::Review => {
                action.group() != Self::Diff && action.group().view() == Some(View::Board)
            }
            Self::Diff => action.group() == Self::Review || matches!(action, Revert | CardDiff),
            Self::Goals => action == Cancel,
            Self::In(View::Queue) => action.group() == Self::Tickets || matches!(action, Yes | No | Retry),
            Self::In(View::Settings) => {
                matches!(action, Archive | Restore | Swap | SeatDown | Filter | Scan | RealWrites | Simulate)
            }
            _ => false,
        }
    }
}

macro_rules! actions {
    ($($group:expr => {
        $($(#[doc = $doc:literal])* $action:ident $name:literal $keys:literal $en:literal $pt:literal,)+
    })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Action { $($($action,)+)+ }

        impl Action {
            pub const ALL: &[Self] = &[$($(Self::$action,)+)+];

            /// As written in `config.toml`.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$action => $name,)+)+ }
            }

            pub fn default_keys(self) -> &'static str {
                match self { $($(Self::$action => $keys,)+)+ }
            }

            pub fn group(self) -> Group {
                match self { $($(Self::$action => $group,)+)+ }
            }

            /// What the reference says beyond the description.
            pub fn details(self) -> &'static str {
                match self { $($(Self::$action => concat!($($doc),*),)+)+ }
            }

            /// The footer's word, then `|` and the full description if there is more to say.
            fn wording(self, language: Language) -> &'static str {
                match self { $($(Self::$action => language.pick($en, $pt),)+)+ }
            }
        }
    };
}

actions! {
    Group::General => {
        /// The first key, and any function key, also works in a text box or a focused pane. It never releases
        /// the switch.
        Kill "kill" "f9 ctrl-k" "stop all|Pull the kill switch: stop everything" "parar tudo|Puxar o freio: parar tudo",
        /// It asks first.
        Release "release" "R" "release|Release the kill switch and restart stopped seats" "soltar|Soltar o freio e retomar agentes parados",
        /// A checkout that is not yet a project becomes one.
        NewGoal "new_goal" "g" "goal|Give the crew a goal" "objetivo|Dar um objetivo à equipe",
        /// It also compares each goal's estimate with its actual cost, and can cancel a goal.
        Goals "goals" "G" "goals|Show goals, their plans and reports" "objetivos|Ver objetivos, planos e relatórios",
        /// Each model is listed with its turns, failure rate, trend and guardrails.
        Learning "learning" "0" "learning|Show lessons and how each model fares" "aprendizado|Ver as lições e o desempenho de cada modelo",
        /// It lists the hosts and paths that are open to the project, and the hosts that it was refused.
        Access "access" "O" "access|Show what seats and gates may reach" "acesso|Ver o que agentes e gates podem alcançar",
        /// The digest also opens by itself after an absence.
        Digest "digest" "Z" "digest|Show what happened while you were away" "resumo|Ver o que houve enquanto você esteve fora",
        Schedules "schedules" "*" "schedules|Show and add schedules" "agendamentos|Ver e criar agendamentos",
        Phone "phone" "#" "phone|Answer from your phone" "celular|Responder pelo celular",
        SeatCrew "seat_crew" "u" "seat crew|Seat a crew" "montar equipe|Montar uma equipe",
        AddCard "add_card" "a" "add|Add a card" "criar|Criar um cartão",
        Compose "compose" "m" "message|Write a message" "mensagem|Escrever uma mensagem",
        Landed "landed" "D" "landed diff|Show the diff that has landed" "diff entregue|Ver o diff já entregue",
        Merge "merge" "M" "merge|Merge landed work into your branch" "mesclar|Mesclar o que foi entregue no seu branch",
        /// It searches the project's messages, cards, notes and reports as you type. `Enter` opens a hit
        /// where it was written.
        Search "search" "/" "search|Search history" "buscar|Buscar no histórico",
        /// It can also show all projects at once. Each project remembers its view.
        Project "project" "p" "project|Switch project" "projeto|Trocar de projeto",
        /// It sets the set-up command too.
        ProjectSettings "settings" "P" "settings|Set the project's gate and base branch" "ajustes|Definir o teste e o branch base do projeto",
        /// It opens in the right-hand column. What it proposes waits in Approvals. `Esc` closes it and keeps
        /// what you typed.
        Assistant "assistant" "@" "Assistant|Ask the Assistant about Trantor" "Assistente|Perguntar ao Assistente sobre o Trantor",
        SeatAssistant "seat_assistant" "" "Assistant's CLI|Choose what the Assistant runs on" "CLI do Assistente|Escolher em que o Assistente roda",
        /// It opens in the project's checkout and outlives a detach. No seat can reach it.
        Shell "shell" "!" "shell|Open a shell pane" "shell|Abrir um painel de shell",
        Health "health" "i" "Health|Show the application's health" "Saúde|Ver a saúde do aplicativo",
        Collect "collect" "" "clean up|Free the worktrees of landed work" "limpar|Liberar as worktrees do que foi entregue",
        /// The choice holds until `theme` in `config.toml` changes.
        Theme "theme" "T" "theme|Choose a theme" "tema|Escolher um tema",
        Language "language" "ctrl-t" "language|Switch language: Português" "idioma|Trocar de idioma: English",
        Redraw "redraw" "ctrl-l" "redraw|Redraw the screen" "redesenhar|Redesenhar a tela",
        /// It finds any action by name, also one that has no key.
        Palette "palette" ":" "commands|Open the command palette" "comandos|Abrir a paleta de comandos",
        Help "help" "? f1" "help|Show all keys" "ajuda|Ver todas as teclas",
        Detach "detach" "q ctrl-c" "leave|Leave the screen; the crew keeps working" "sair|Desconectar; a equipe continua",
        Quit "quit" "" "quit|Quit the application and stop its turns" "encerrar|Encerrar o aplicativo e seus turnos",
    }
    Group::Views => {
        /// The latest goal, the crew, the cards and the tickets. `Enter` opens a card's story.
        Board "board" "1" "Board" "Quadro",
        /// The cards in build order, with a row for each seat. A bar shows the time in each status, and `◆`
        /// marks the chain that took the most working time.
        Flow "flow" "2" "Flow" "Fluxo",
        /// Notable events over 12 hours, 24 hours, 7 days or all time, with turns and spending.
        Timeline "timeline" "3" "Timeline" "Histórico",
        /// Tabs for mail, questions that wait, conversations by project, the feed of every project, and dead
        /// letters.
        Inbox "inbox" "4" "Inbox" "Entrada",
        /// Who asked and why, with the state before and after, or the diff.
        Approvals "approvals" "5" "Approvals" "Aprovações",
        /// Spending over time, its split, Scrooge's savings, and each ceiling beside what is nearest to it.
        Spend "spend" "6" "Spend" "Gastos",
        /// A pane for each seat, gate and shell. Each keeps its last 2,000 lines.
        Seats "seats" "7" "Seats" "Agentes",
        /// Clients, projects and seats by role, with gaps such as a missing orchestrator. `Enter` goes there
        /// or fills the gap.
        Overview "overview" "8" "Overview" "Mapa",
        /// The order in which tickets will be worked on, the diary of writes, and refusals by reason. While
        /// all projects are shown, `h` and `l` change the project.
        Queue "queue" "Q" "Queue" "Fila",
        /// The clients, projects, agents, trackers, forges, review, guards, providers and prices of the whole
        /// installation. `Tab`, `h` and `l` change the section.
        Settings "all_settings" "," "Settings" "Ajustes",
        Waiting "waiting" "9" "Waiting on your answer" "Aguardando sua resposta",
        DeadLetters "dead_letters" "" "Dead letters" "Mensagens retidas",
    }
    Group::Moves => {
        Left "left" "h left" "left" "esquerda",
        Down "down" "j down" "down" "descer",
        Up "up" "k up" "up" "subir",
        Right "right" "l right" "right" "direita",
        PageUp "page_up" "pgup ctrl-u" "page up" "página acima",
        PageDown "page_down" "pgdn ctrl-d" "page down" "página abaixo",
        First "first" "home <" "first" "início",
        Last "last" "end >" "last" "fim",
        NextTab "next_tab" "tab ]" "next tab|next tab, window or field" "próxima aba|próxima aba, janela ou campo",
        PreviousTab "previous_tab" "shift-tab [" "previous tab|previous tab, window or field" "aba anterior|aba, janela ou campo anterior",
        Open "open" "enter" "open" "abrir",
        /// What you typed in a form is kept as a draft, also through a detach and a restart. A form that
        /// takes a key keeps no draft, and closes on a second `Esc`.
        Back "back" "esc" "back" "voltar",
    }
    Group::Writing => {
        /// If the command is refused, the form stays open and gives the reason.
        Submit "submit" "enter ctrl-s" "done|Send or save" "pronto|Enviar ou salvar",
        NewLine "new_line" "ctrl-j shift-enter alt-enter" "new line|Start a new line" "nova linha|Começar uma nova linha",
        /// `Up` and `Down` walk through the choices, and a click picks one.
        Complete "complete" "tab" "complete/next|Complete the word, or go to the next field" "completar/próximo|Completar a palavra, ou ir ao próximo campo",
        /// It applies in a form that opened with a draft. Press it again to have the draft back.
        SwapDraft "swap_draft" "ctrl-r" "draft on/off|Set the draft aside, or bring it back" "rascunho|Deixar o rascunho de lado, ou trazê-lo de volta",
        /// `$VISUAL` is used if it is set.
        Editor "editor" "ctrl-g" "$EDITOR|Write in $EDITOR" "$EDITOR|Escrever no $EDITOR",
        /// The chat stays in sight from 120 columns up.
        LeaveChat "leave_chat" "tab" "to the view|Go to the view, with the Assistant in sight" "ir à tela|Ir à tela, com o Assistente à vista",
        NewChat "new_chat" "ctrl-n" "new chat|Start afresh with the Assistant" "nova conversa|Recomeçar com o Assistente",
    }
    Group::In(View::Board) => {
        /// On a ticket that has no card, it moves the ticket on its tracker.
        MoveLeft "move_left" "H" "move ←|Move the card one column left" "mover ←|Mover o cartão uma coluna à esquerda",
        /// On a ticket that has no card, it moves the ticket on its tracker.
        MoveRight "move_right" "L" "move →|Move the card one column right" "mover →|Mover o cartão uma coluna à direita",
        EditCard "edit_card" "e" "edit|Edit the card" "editar|Editar o cartão",
        Assign "assign" "s" "assign|Assign the card to a seat" "atribuir|Atribuir o cartão a um agente",
        Note "note" "n" "note|Add a note to the card" "anotar|Anotar no cartão",
        /// In the Queue, it tries a refused claim again.
        Retry "retry" "r" "retry|Retry the card" "repetir|Tentar o cartão de novo",
        AcceptGate "accept_gate_change" "" "accept gate change|Retry it, accepting its gate change" "aceitar mudança|Repetir o cartão aceitando sua mudança no teste",
        Cancel "cancel" "x" "cancel|Cancel the card or goal" "cancelar|Cancelar o cartão ou objetivo",
        Revert "revert" "U" "revert|Revert the landed card" "reverter|Reverter o cartão entregue",
        CardDiff "card_diff" "d" "diff|Show the card's diff" "diff|Ver o diff do cartão",
        Preview "preview" "v" "preview|Run the preview command on the card's work" "prévia|Rodar o comando de prévia no trabalho do cartão",
        Conversation "conversation" "c" "conversation|Open its conversation" "conversa|Abrir a conversa",
        Why "why" "w" "why|Ask why it is not moving" "por quê|Saber por que não anda",
        /// It also filters the list in Settings.
        Filter "filter" "f" "filter|Filter the cards" "filtrar|Filtrar os cartões",
    }
    Group::In(View::Flow) => {
        ZoomIn "zoom_in" "+ =" "zoom in|Zoom in on the flow" "ampliar|Ampliar o fluxo",
        ZoomOut "zoom_out" "-" "zoom out|Zoom out of the flow" "reduzir|Reduzir o fluxo",
    }
    Group::In(View::Timeline) => {
        BoardThen "board_then" "b" "board then|Show the Board as it stood at this event" "quadro da época|Ver o Quadro como estava neste evento",
        ShowAll "show_all" "v" "show all|Show or hide routine, decided or archived items" "mostrar tudo|Mostrar ou ocultar rotina, decididos ou arquivados",
    }
    Group::In(View::Inbox) => {
        Reply "reply" "r" "answer|Answer the message" "responder|Responder à mensagem",
        Dismiss "dismiss" "x" "dismiss|Dismiss a message that needs no answer" "dispensar|Dispensar uma mensagem que não pede resposta",
        ReadAll "read_all" "A" "all read|Mark everything as read" "tudo lido|Marcar tudo como lido",
        Forward "forward" "f" "send on|Send a dead letter on" "reenviar|Reenviar uma mensagem retida",
        Reopen "reopen" "o" "reopen|Reopen a conversation that a guard closed" "reabrir|Reabrir uma conversa fechada por um limite",
        /// The file goes in the folder where you ran `trantor`, and never replaces one.
        Export "export" "E" "export|Export the conversation as Markdown" "exportar|Exportar a conversa em Markdown",
    }
    Group::In(View::Approvals) => {
        /// In the Queue, it applies the order that a Manager proposes.
        Yes "yes" "y" "yes|Approve" "sim|Aprovar",
        /// On a plan it asks first, since that cancels the goal.
        No "no" "n" "no|Deny" "não|Negar",
        /// The lead plans again, from the cards as you left them.
        PlanSendBack "plan_send_back" "B" "send back|Send the plan back with a remark" "devolver|Devolver o plano com uma observação",
        PlanEdit "plan_edit" "e" "edit|Edit this card of the plan" "editar|Editar este cartão do plano",
        PlanAdd "plan_add" "a" "add|Add a card to the plan" "criar|Criar um cartão no plano",
        /// It asks first. Cards that waited for it wait for its blockers instead.
        PlanDrop "plan_drop" "x" "drop|Drop this card from the plan" "tirar|Tirar este cartão do plano",
        /// Cards start in the order of the plan. A card cannot pass its blocker.
        PlanEarlier "plan_earlier" "K" "↑|Move the card up in the plan" "↑|Subir o cartão no plano",
        PlanLater "plan_later" "J" "↓|Move the card down in the plan" "↓|Descer o cartão no plano",
        ChangeRow "change_row" "s" "seat|Give a card of the plan to another seat" "agente|Dar um cartão do plano a outro agente",
    }
    Group::In(View::Spend) => {
        SplitBy "split_by" "b" "split by|Split by client, project, seat, model or card" "dividir por|Dividir por cliente, projeto, agente, modelo ou cartão",
        EditGuards "edit_guards" "e" "ceilings|Change the ceilings" "limites|Alterar os limites",
        /// The file goes in the folder where you ran `trantor`, and never replaces one.
        ExportCsv "export_csv" "E" "CSV|Export spending as CSV" "CSV|Exportar os gastos em CSV",
    }
    Group::In(View::Seats) => {
        /// `j` and `k` then scroll it.
        Zoom "zoom" "z" "zoom|Zoom the pane" "ampliar|Ampliar o painel",
        /// The seat's turn is interrupted, and its CLI's own screen opens on the same session. The pane gets
        /// every key but `Ctrl-]` and `F9`.
        TakeOver "take_over" "t" "take over|Take over the seat, or type in the shell" "assumir|Assumir o agente, ou digitar no shell",
        /// A take-over ends, and the seat's mail runs again.
        LeavePane "leave_pane" "ctrl-]" "leave pane|Leave the focused pane" "sair do painel|Sair do painel em foco",
        Stop "stop" "x" "stop|Stop the seat's turn, or close the shell" "parar|Parar o turno do agente, ou fechar o shell",
        Swap "swap" "S" "swap|Replace the seat with another" "trocar|Trocar o agente por outro",
        Handoff "handoff" "H" "hand off|Hand the seat's work to a fresh session" "passar|Passar o trabalho do agente a uma nova sessão",
        CancelHandoff "cancel_handoff" "C" "keep session|Cancel the seat's handoff" "manter sessão|Cancelar a passagem do agente",
        SeatDown "seat_down" "X" "remove|Take the seat down" "remover|Remover o agente",
        Find "find" "f" "find|Find in the pane's scrollback" "procurar|Procurar no histórico do painel",
        FindOlder "find_older" "n" "older|Go to the match above" "anterior|Ir à ocorrência acima",
        FindNewer "find_newer" "N" "newer|Go to the match below" "seguinte|Ir à ocorrência abaixo",
        /// Dragging with the mouse selects and copies.
        Select "select" "v" "select|Select lines of the pane" "selecionar|Selecionar linhas do painel",
        /// Copying uses OSC 52, so it works over SSH. In tmux it needs `set -g set-clipboard on`.
        Copy "copy" "y" "copy|Copy the selection or the visible pane" "copiar|Copiar a seleção ou o painel visível",
    }
    Group::In(View::Overview) => {
        Wake "wake" "W" "wake|Open Claude Code in the project, in a pane" "acordar|Abrir o Claude Code no projeto, em um painel",
        /// It works in Settings too.
        Archive "archive" "A" "archive|Archive the client, project or seat" "arquivar|Arquivar o cliente, projeto ou agente",
        Restore "restore" "A" "restore|Bring it back from the archive" "restaurar|Trazer de volta do arquivo",
    }
    Group::In(View::Queue) => {
        /// A ticket cannot pass its blocker.
        Earlier "earlier" "K" "earlier|Work on the ticket earlier" "antes|Trabalhar no tíquete mais cedo",
        Later "later" "J" "later|Work on the ticket later" "depois|Trabalhar no tíquete mais tarde",
        Soonest "soonest" "F" "first|Work on the ticket first" "primeiro|Trabalhar no tíquete primeiro",
        /// It first asks, and names the tickets that depend on this one.
        TakeOut "take_out" "x" "remove|Take the ticket out of the queue" "tirar|Tirar o tíquete da fila",
        PutBack "put_back" "x" "put back|Put the ticket back in the queue" "devolver|Devolver o tíquete à fila",
        /// It asks first. It works in Settings too.
        RealWrites "real_writes" "W" "real writes|Turn real writes on" "escrita real|Ligar a escrita real",
        Simulate "simulate" "W" "simulate|Go back to simulating writes" "simular|Voltar a simular as escritas",
    }
    Group::In(View::Settings) => {
        /// A key or token is masked as you type, and goes to the secret store.
        AddSetting "add_setting" "n" "new|Add a client, project, agent, provider or price" "novo|Criar um cliente, projeto, agente, provedor ou preço",
        /// It also links a project's tracker or forge.
        EditSetting "edit_setting" "e" "edit|Edit these settings" "editar|Editar estes ajustes",
        RemoveSetting "remove_setting" "x" "remove|Remove the tracker, forge or provider" "remover|Remover o rastreador, a forja ou o provedor",
        ForgesOn "forges_on" "o" "turn on|Turn forges on for the client" "ligar|Ligar as forjas do cliente",
        ForgesOff "forges_off" "o" "turn off|Turn forges off for the client" "desligar|Desligar as forjas do cliente",
    }
    Group::Tickets => {
        OpenTicket "open_ticket" "t" "ticket|Open the ticket" "tíquete|Abrir o tíquete",
        /// It asks the tracker where the ticket can go. In simulation, the move is only recorded in the
        /// diary.
        MoveTicket "move_ticket" "o" "move to…|Move the ticket on its tracker" "mover para…|Mover o tíquete no rastreador",
        /// In simulation, the comment is only recorded in the diary.
        CommentTicket "comment_ticket" "C" "comment|Comment on the ticket" "comentar|Comentar no tíquete",
        CopyLink "copy_link" "Y" "copy link|Copy the link of the merge request or ticket" "copiar link|Copiar o link do merge request ou tíquete",
        Scan "scan" "S" "scan|Scan the tracker now" "ler agora|Ler o rastreador agora",
    }
    Group::Diff => {
        NextFile "next_file" "]" "file|Go to the next file" "arquivo|Ir ao próximo arquivo",
        PreviousFile "previous_file" "[" "previous file|Go to the previous file" "arquivo anterior|Ir ao arquivo anterior",
        /// It goes on into the next file, and passes over folded ones.
        NextChange "next_change" "J }" "change|Go to the next change" "mudança|Ir à próxima mudança",
        PreviousChange "previous_change" "K {" "previous change|Go to the previous change" "mudança anterior|Ir à mudança anterior",
        /// The next unread file opens. A tick falls when its file changes again.
        Tick "tick" "space" "read|Tick the file as read, or untick it" "lido|Marcar ou desmarcar o arquivo como lido",
        SinceLastLook "since_last_look" "s" "what is new|Show only what changed since you last looked" "o que é novo|Mostrar só o que mudou desde que você olhou",
        /// It finds any line that is shown, and goes to the other files whose changed lines match.
        FindInDiff "find_in_diff" "/" "find|Find text in the diff" "procurar|Procurar um texto no diff",
        NextMatch "next_match" "n" "next|Go to the next match" "seguinte|Ir à próxima ocorrência",
        PreviousMatch "previous_match" "N" "previous|Go to the previous match" "anterior|Ir à ocorrência anterior",
        /// The steps are 0, 3, 10 and 30 lines, and the whole file. `Enter` on a gap opens only that one.
        MoreContext "more_context" "+ =" "context|Show more lines around each change" "contexto|Mostrar mais linhas em volta de cada mudança",
        LessContext "less_context" "-" "less context|Show fewer lines around each change" "menos contexto|Mostrar menos linhas em volta de cada mudança",
        /// `h` and `l` then choose the side of a changed line.
        SideBySide "side_by_side" "v" "columns|Switch between side by side and one column" "colunas|Alternar entre lado a lado e uma coluna",
        /// It opens your checkout's file if that is the version shown, and otherwise a read-only copy.
        OpenInEditor "open_in_editor" "e" "$EDITOR|Open the file in $EDITOR at this line" "$EDITOR|Abrir o arquivo no $EDITOR nesta linha",
        CloseDiff "close_diff" "q" "close|Close the diff; your comments are kept" "fechar|Fechar o diff; seus comentários ficam guardados",
    }
    Group::Goals => {
        GoalDiff "goal_diff" "d" "diff|Show what the goal has landed" "diff|Ver o que o objetivo entregou",
        MergeGoal "merge_goal" "M" "merge it|Merge only this goal into your branch" "mesclar|Mesclar só este objetivo no seu branch",
        /// It asks first. Its unmerged cards leave the landing branch, and the rest is gated again.
        DropGoal "drop_goal" "X" "drop|Drop the goal and what it has landed" "descartar|Descartar o objetivo e o que ele entregou",
    }
    Group::Review => {
        CommentLine "comment_line" "C" "comment|Comment on this line of the diff" "comentar|Comentar esta linha do diff",
        DropComment "drop_comment" "X" "drop comment|Drop the comment on this line" "apagar|Apagar o comentário desta linha",
        /// For a landed card, the comments become a new card.
        SendBack "send_back" "B" "send back|Send the card back with your comments" "devolver|Devolver o cartão com seus comentários",
        ApproveCard "approve_card" "y" "approve|Give your verdict: the card may land" "aprovar|Dar seu veredito: o cartão pode entrar",
        CompareTries "compare_tries" "A" "tries|Compare the card's tries side by side" "tentativas|Comparar as tentativas do cartão lado a lado",
        PickTry "pick_try" "K" "pick|Pick this try to land" "escolher|Escolher esta tentativa para entregar",
        AcceptSlop "accept_slop" "" "accept findings|Let the card pass with its slop findings" "aceitar achados|Deixar o cartão passar com os achados de desleixo",
    }
    Group::Access => {
        AllowAccess "allow_access" "a" "allow|Allow a host or a path" "permitir|Permitir um host ou um caminho",
        RevokeAccess "revoke_access" "x" "revoke|Close what you allowed" "revogar|Fechar o que você permitiu",
    }
    Group::Schedules => {
        AddSchedule "add_schedule" "n" "new|Schedule a goal" "novo|Agendar um objetivo",
        RunSchedule "run_schedule" "r" "run now|Start the schedule's goal now" "rodar agora|Iniciar agora o objetivo agendado",
        RemoveSchedule "remove_schedule" "x" "remove|Remove the schedule" "remover|Remover o agendamento",
    }
    Group::Phone => {
        PhoneOn "phone_on" "o" "turn on|Turn the phone on, or change its server" "ligar|Ligar o celular, ou trocar de servidor",
        PhoneOff "phone_off" "x" "turn off|Turn the phone off" "desligar|Desligar o celular",
    }
    Group::Lessons => {
        AddLesson "add_lesson" "n" "new|Record a lesson" "nova|Registrar uma lição",
        EditLesson "edit_lesson" "e" "edit|Edit the lesson" "editar|Editar a lição",
        RetireLesson "retire_lesson" "x" "retire|Retire the lesson" "aposentar|Aposentar a lição",
    }
}

impl Action {
    pub fn word(self, language: Language) -> &'static str {
        self.wording(language).split('|').next().unwrap_or_default()
    }

    pub fn description(self, language: Language) -> &'static str {
        self.wording(language).rsplit('|').next().unwrap_or_default()
    }

    /// It applies without a panel offering it.
    pub fn is_global(self) -> bool {
        matches!(self.group(), Group::General | Group::Views | Group::Moves)
    }

    /// One key cannot serve both.
    pub fn meets(self, other: Self) -> bool {
        let writing = |action: Self| action.group() == Group::Writing;
        self.group() == other.group()
            || self.group().borrows(other)
            || other.group().borrows(self)
            || (!writing(self) && !writing(other) && (self.is_global() || other.is_global()))
    }
}
