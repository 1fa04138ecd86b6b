//! The words for reviewing a card.

texts! {
    ReviewText:
    InReview "◐ in review" "◐ em revisão",
    Unsent "unsent: {}" "a enviar: {}",
    UnsentComments "unsent comments: {} · {send_back} sends" "comentários a enviar: {} · {send_back} envia",
    LineGone "▲ {}: this line is no longer in the diff" "▲ {}: esta linha não está mais no diff",
    CommentOn "Card #{}: {}, line {}" "Cartão #{}: {}, linha {}",
    CommentOnRemoved "Card #{}: {}, removed line {}" "Cartão #{}: {}, linha removida {}",
    CommentField "Comment" "Comentário",
    CommentHint "It waits in the diff until {send_back} sends the card back" "Ele fica no diff até {send_back} devolver o cartão",
    SendBackTitle "Send card #{} back" "Devolver o cartão #{}",
    SummaryField "Summary" "Resumo",
    SummaryHint "What should change, overall?" "O que deve mudar, no geral?",
    CommentsGoAlong "Comments on lines that go with it: {}." "Comentários de linha que vão junto: {}.",
    FollowUp "It has landed, so they become a new card." "Ele já foi entregue, então isso vira um novo cartão.",
    SentBack "Card #{} is sent back." "O cartão #{} foi devolvido.",
    FollowedUp "Card #{} follows up #{}." "O cartão #{} dá sequência ao #{}.",
    AskApprove "Approve card #{}, “{}”, in place of a reviewer? It lands once its gate passes."
        "Aprovar o cartão #{}, “{}”, no lugar de um revisor? Ele é entregue quando o teste passar.",
    UnsentAreDropped "\n\nYour unsent comments on it will be dropped: {}." "\n\nSeus comentários não enviados serão descartados: {}.",
    Approved "Card #{} is approved." "O cartão #{} foi aprovado.",
    AskAcceptSlop "Let card #{} pass with what the slop check last found? Its story lists the findings."
        "Deixar o cartão #{} passar com o que a checagem de desleixo achou? A história dele lista os achados.",
    SlopAccepted "Those findings are accepted for card #{}." "Os achados foram aceitos para o cartão #{}.",
}
