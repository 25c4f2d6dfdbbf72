<?php

// Draws inside a transaction, as frameworks do: php pdo.php PORT USER PASSWORD

$pdo = new PDO("mysql:host=127.0.0.1;port=$argv[1]", $argv[2], $argv[3]);
foreach (['commit', 'rollBack'] as $ending) {
    $pdo->beginTransaction();
    $id = $pdo->query('SELECT NEXT VALUE FOR orders')->fetchColumn();
    echo json_encode([$id, $pdo->inTransaction(), $pdo->$ending(), $pdo->inTransaction()]), "\n";
}
