CREATE TABLE `seqmark_audit` (
  `id` bigint(20) NOT NULL,
  `name_key` varbinary(1800) NOT NULL,
  `entry` longblob NOT NULL,
  PRIMARY KEY (`id`),
  KEY `seqmark_audit_by_name` (`name_key`,`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `seqmark_audit` VALUES
(1,'orders','{\"id\":1,\"at\":\"2026-12-25T21:17:10.131Z\",\"actor\":\"ops\",\"action\":\"create\",\"sequence\":\"Orders\",\"changes\":[{\"field\":\"start\",\"from\":null,\"to\":\"1000\"},{\"field\":\"step\",\"from\":null,\"to\":\"10\"},{\"field\":\"min\",\"from\":null,\"to\":\"1\"},{\"field\":\"max\",\"from\":null,\"to\":\"9223372036854775807\"},{\"field\":\"cycle\",\"from\":null,\"to\":\"false\"},{\"field\":\"block_size\",\"from\":null,\"to\":\"50\"},{\"field\":\"warn_at\",\"from\":null,\"to\":\"2147483647\"},{\"field\":\"description\",\"from\":null,\"to\":\"It\'s \\\"ours\\\"\\\\\\n\"},{\"field\":\"next\",\"from\":null,\"to\":\"1000\"}]}'),
(2,'订单','{\"id\":2,\"at\":\"2026-12-25T21:17:10.134Z\",\"actor\":\"ops\",\"action\":\"create\",\"sequence\":\"订单\",\"changes\":[{\"field\":\"start\",\"from\":null,\"to\":\"-9007199254740993\"},{\"field\":\"step\",\"from\":null,\"to\":\"-1\"},{\"field\":\"min\",\"from\":null,\"to\":\"-9223372036854775808\"},{\"field\":\"max\",\"from\":null,\"to\":\"-1\"},{\"field\":\"cycle\",\"from\":null,\"to\":\"false\"},{\"field\":\"block_size\",\"from\":null,\"to\":\"auto\"},{\"field\":\"next\",\"from\":null,\"to\":\"-9007199254740993\"}]}'),
(3,'wrapped','{\"id\":3,\"at\":\"2026-12-25T21:17:10.136Z\",\"actor\":\"ops\",\"action\":\"create\",\"sequence\":\"wrapped\",\"changes\":[{\"field\":\"start\",\"from\":null,\"to\":\"1\"},{\"field\":\"step\",\"from\":null,\"to\":\"1\"},{\"field\":\"min\",\"from\":null,\"to\":\"1\"},{\"field\":\"max\",\"from\":null,\"to\":\"4\"},{\"field\":\"cycle\",\"from\":null,\"to\":\"true\"},{\"field\":\"block_size\",\"from\":null,\"to\":\"auto\"},{\"field\":\"next\",\"from\":null,\"to\":\"1\"}]}'),
(4,'events','{\"id\":4,\"at\":\"2026-12-25T21:17:10.137Z\",\"actor\":\"ops\",\"action\":\"create\",\"sequence\":\"events\",\"changes\":[{\"field\":\"kind\",\"from\":null,\"to\":\"time\"},{\"field\":\"epoch\",\"from\":null,\"to\":\"1288834974657\"},{\"field\":\"datacenter\",\"from\":null,\"to\":\"3\"},{\"field\":\"worker\",\"from\":null,\"to\":\"9\"},{\"field\":\"start\",\"from\":null,\"to\":\"1\"},{\"field\":\"step\",\"from\":null,\"to\":\"1\"},{\"field\":\"min\",\"from\":null,\"to\":\"1\"},{\"field\":\"max\",\"from\":null,\"to\":\"9223372036854775807\"},{\"field\":\"cycle\",\"from\":null,\"to\":\"false\"},{\"field\":\"block_size\",\"from\":null,\"to\":\"auto\"},{\"field\":\"next\",\"from\":null,\"to\":\"2136571979418210304\"}]}'),
(5,'advanced','{\"id\":5,\"at\":\"2026-12-25T21:17:10.139Z\",\"actor\":\"ops\",\"action\":\"create\",\"sequence\":\"advanced\",\"changes\":[{\"field\":\"start\",\"from\":null,\"to\":\"1\"},{\"field\":\"step\",\"from\":null,\"to\":\"1\"},{\"field\":\"min\",\"from\":null,\"to\":\"1\"},{\"field\":\"max\",\"from\":null,\"to\":\"9223372036854775807\"},{\"field\":\"cycle\",\"from\":null,\"to\":\"false\"},{\"field\":\"block_size\",\"from\":null,\"to\":\"auto\"},{\"field\":\"next\",\"from\":null,\"to\":\"1\"}]}'),
(6,'deleted','{\"id\":6,\"at\":\"2026-12-25T21:17:10.141Z\",\"actor\":\"ops\",\"action\":\"create\",\"sequence\":\"deleted\",\"changes\":[{\"field\":\"start\",\"from\":null,\"to\":\"1\"},{\"field\":\"step\",\"from\":null,\"to\":\"1\"},{\"field\":\"min\",\"from\":null,\"to\":\"1\"},{\"field\":\"max\",\"from\":null,\"to\":\"9223372036854775807\"},{\"field\":\"cycle\",\"from\":null,\"to\":\"false\"},{\"field\":\"block_size\",\"from\":null,\"to\":\"auto\"},{\"field\":\"next\",\"from\":null,\"to\":\"1\"}]}'),
(7,'rewound','{\"id\":7,\"at\":\"2026-12-25T21:17:10.143Z\",\"actor\":\"ops\",\"action\":\"create\",\"sequence\":\"rewound\",\"changes\":[{\"field\":\"start\",\"from\":null,\"to\":\"1\"},{\"field\":\"step\",\"from\":null,\"to\":\"1\"},{\"field\":\"min\",\"from\":null,\"to\":\"1\"},{\"field\":\"max\",\"from\":null,\"to\":\"9223372036854775807\"},{\"field\":\"cycle\",\"from\":null,\"to\":\"false\"},{\"field\":\"block_size\",\"from\":null,\"to\":\"auto\"},{\"field\":\"next\",\"from\":null,\"to\":\"1\"}]}'),
(8,'unused','{\"id\":8,\"at\":\"2026-12-25T21:17:10.144Z\",\"actor\":\"ops\",\"action\":\"create\",\"sequence\":\"unused\",\"changes\":[{\"field\":\"start\",\"from\":null,\"to\":\"1\"},{\"field\":\"step\",\"from\":null,\"to\":\"1\"},{\"field\":\"min\",\"from\":null,\"to\":\"1\"},{\"field\":\"max\",\"from\":null,\"to\":\"9223372036854775807\"},{\"field\":\"cycle\",\"from\":null,\"to\":\"false\"},{\"field\":\"block_size\",\"from\":null,\"to\":\"auto\"},{\"field\":\"next\",\"from\":null,\"to\":\"1\"}]}'),
(9,'advanced','{\"id\":9,\"at\":\"2026-12-25T21:17:10.154Z\",\"actor\":\"ops\",\"action\":\"advance\",\"sequence\":\"advanced\",\"changes\":[{\"field\":\"tidemark\",\"from\":null,\"to\":\"4999\"},{\"field\":\"next\",\"from\":\"1\",\"to\":\"5000\"}]}'),
(10,'deleted','{\"id\":10,\"at\":\"2026-12-25T21:17:10.157Z\",\"actor\":\"ops\",\"action\":\"delete\",\"sequence\":\"deleted\",\"changes\":[{\"field\":\"start\",\"from\":\"1\",\"to\":null},{\"field\":\"step\",\"from\":\"1\",\"to\":null},{\"field\":\"min\",\"from\":\"1\",\"to\":null},{\"field\":\"max\",\"from\":\"9223372036854775807\",\"to\":null},{\"field\":\"cycle\",\"from\":\"false\",\"to\":null},{\"field\":\"block_size\",\"from\":\"auto\",\"to\":null},{\"field\":\"tidemark\",\"from\":\"3\",\"to\":null},{\"field\":\"next\",\"from\":\"4\",\"to\":null}]}'),
(11,'rewound','{\"id\":11,\"at\":\"2026-12-25T21:17:10.159Z\",\"actor\":\"ops\",\"action\":\"rewound\",\"sequence\":\"rewound\",\"changes\":[{\"field\":\"rewound\",\"from\":null,\"to\":\"700\"}]}'),
(12,'','{\"id\":12,\"at\":\"2026-12-25T21:17:10.16Z\",\"actor\":\"ops\",\"action\":\"set-autocreate\",\"sequence\":null,\"changes\":[{\"field\":\"tmp.*\",\"from\":null,\"to\":\"on, start 1234, block size 50\"},{\"field\":\"*\",\"from\":\"off, start 1, block size auto\",\"to\":null}]}'),
(13,'row','{\"id\":13,\"at\":\"2026-12-25T21:17:10.162Z\",\"actor\":\"ops\",\"action\":\"create\",\"sequence\":\"row\",\"changes\":[{\"field\":\"start\",\"from\":null,\"to\":\"1\"},{\"field\":\"step\",\"from\":null,\"to\":\"1\"},{\"field\":\"min\",\"from\":null,\"to\":\"1\"},{\"field\":\"max\",\"from\":null,\"to\":\"9223372036854775807\"},{\"field\":\"cycle\",\"from\":null,\"to\":\"false\"},{\"field\":\"block_size\",\"from\":null,\"to\":\"1\"},{\"field\":\"counter\",\"from\":null,\"to\":\"counters.value (last) in postgres://etl@db.invalid/dwh\"},{\"field\":\"next\",\"from\":null,\"to\":\"1\"}]}'),
(14,'','{\"id\":14,\"at\":\"2026-12-25T21:17:10.162Z\",\"actor\":\"ops\",\"action\":\"create-token\",\"sequence\":null,\"changes\":[{\"field\":\"shop\",\"from\":null,\"to\":\"issuer for order*\"}]}');
CREATE TABLE `seqmark_names` (
  `name_key` varbinary(1800) NOT NULL,
  PRIMARY KEY (`name_key`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `seqmark_names` VALUES
('advanced'),
('deleted'),
('events'),
('orders'),
('rewound'),
('row'),
('unused'),
('wrapped'),
('订单');
CREATE TABLE `seqmark_sequences` (
  `name_key` varbinary(1800) NOT NULL,
  `entry` longblob NOT NULL,
  `checksum` bigint(20) NOT NULL,
  `stamp` bigint(20) NOT NULL,
  PRIMARY KEY (`name_key`),
  KEY `seqmark_sequences_by_stamp` (`stamp`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `seqmark_sequences` VALUES
('advanced','{\"record\":{\"name\":\"advanced\",\"definition\":{\"start\":1,\"step\":1,\"min\":1,\"max\":9223372036854775807,\"cycle\":false,\"block_size\":\"auto\",\"description\":\"\",\"warn_at\":null},\"version\":2,\"generation\":0,\"tidemark\":4999,\"resume_at\":5000,\"wrapped\":false,\"deleted\":false,\"rewound\":null}}',3105806686,1798233430154588),
('deleted','{\"record\":{\"name\":\"deleted\",\"definition\":{\"start\":1,\"step\":1,\"min\":1,\"max\":9223372036854775807,\"cycle\":false,\"block_size\":\"auto\",\"description\":\"\",\"warn_at\":null},\"version\":2,\"generation\":0,\"tidemark\":3,\"resume_at\":null,\"wrapped\":false,\"deleted\":true,\"rewound\":null},\"meter\":{\"since_ms\":1798233430152,\"windows\":[[1798233420000,3,0],[1798233420000,3,0],[1798232400000,3,0],[1798070400000,3,0]]}}',11111327,1798233430157843),
('events','{\"record\":{\"name\":\"events\",\"definition\":{\"start\":1,\"step\":1,\"min\":1,\"max\":9223372036854775807,\"cycle\":false,\"block_size\":\"auto\",\"description\":\"\",\"warn_at\":null,\"layout\":{\"epoch_ms\":1288834974657,\"datacenter\":3,\"worker\":9}},\"version\":1,\"generation\":0,\"tidemark\":2136571979472736258,\"resume_at\":null,\"wrapped\":false,\"deleted\":false,\"rewound\":null},\"meter\":{\"since_ms\":1798233430151,\"windows\":[[1798233420000,3,0],[1798233420000,3,0],[1798232400000,3,0],[1798070400000,3,0]]}}',1433443778,1798233430151618),
('orders','{\"record\":{\"name\":\"Orders\",\"definition\":{\"start\":1000,\"step\":10,\"min\":1,\"max\":9223372036854775807,\"cycle\":false,\"block_size\":{\"fixed\":50},\"description\":\"It\'s \\\"ours\\\"\\\\\\n\",\"warn_at\":2147483647},\"version\":1,\"generation\":0,\"tidemark\":1020,\"resume_at\":null,\"wrapped\":false,\"deleted\":false,\"rewound\":null},\"meter\":{\"since_ms\":1798233430146,\"windows\":[[1798233420000,3,0],[1798233420000,3,0],[1798232400000,3,0],[1798070400000,3,0]]}}',1926025253,1798233430146332),
('rewound','{\"record\":{\"name\":\"rewound\",\"definition\":{\"start\":1,\"step\":1,\"min\":1,\"max\":9223372036854775807,\"cycle\":false,\"block_size\":\"auto\",\"description\":\"\",\"warn_at\":null},\"version\":2,\"generation\":0,\"tidemark\":null,\"resume_at\":null,\"wrapped\":false,\"deleted\":false,\"rewound\":{\"generation\":0,\"tidemark\":700}}}',3521089497,1798233430159536),
('row','{\"record\":{\"name\":\"row\",\"definition\":{\"start\":1,\"step\":1,\"min\":1,\"max\":9223372036854775807,\"cycle\":false,\"block_size\":{\"fixed\":1},\"description\":\"\",\"warn_at\":null,\"counter\":{\"url\":\"postgres://etl@db.invalid/dwh\",\"password\":\"s3cret\",\"kind\":\"last\",\"schema\":null,\"table\":\"counters\",\"column\":\"value\",\"key_column\":null,\"key\":null}},\"version\":1,\"generation\":0,\"tidemark\":null,\"resume_at\":null,\"wrapped\":false,\"deleted\":false,\"rewound\":null}}',2612078213,1798233430162305),
('unused','{\"record\":{\"name\":\"unused\",\"definition\":{\"start\":1,\"step\":1,\"min\":1,\"max\":9223372036854775807,\"cycle\":false,\"block_size\":\"auto\",\"description\":\"\",\"warn_at\":null},\"version\":1,\"generation\":0,\"tidemark\":null,\"resume_at\":null,\"wrapped\":false,\"deleted\":false,\"rewound\":null}}',1454261371,1798233430144660),
('wrapped','{\"record\":{\"name\":\"wrapped\",\"definition\":{\"start\":1,\"step\":1,\"min\":1,\"max\":4,\"cycle\":true,\"block_size\":\"auto\",\"description\":\"\",\"warn_at\":null},\"version\":1,\"generation\":1,\"tidemark\":3,\"resume_at\":null,\"wrapped\":true,\"deleted\":false,\"rewound\":null},\"meter\":{\"since_ms\":1798233430148,\"windows\":[[1798233420000,6,0],[1798233420000,6,0],[1798232400000,6,0],[1798070400000,6,0]]}}',3892451408,1798233430150167),
('订单','{\"record\":{\"name\":\"订单\",\"definition\":{\"start\":-9007199254740993,\"step\":-1,\"min\":-9223372036854775808,\"max\":-1,\"cycle\":false,\"block_size\":\"auto\",\"description\":\"\",\"warn_at\":null},\"version\":1,\"generation\":0,\"tidemark\":-9007199254740995,\"resume_at\":null,\"wrapped\":false,\"deleted\":false,\"rewound\":null},\"meter\":{\"since_ms\":1798233430147,\"windows\":[[1798233420000,3,0],[1798233420000,3,0],[1798232400000,3,0],[1798070400000,3,0]]}}',2410626946,1798233430147611);
CREATE TABLE `seqmark_settings` (
  `name_key` varbinary(1800) NOT NULL,
  `entry` longblob NOT NULL,
  `checksum` bigint(20) NOT NULL,
  PRIMARY KEY (`name_key`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `seqmark_settings` VALUES
('rules','{\"list\":[{\"pattern\":\"tmp.*\",\"enabled\":true,\"start\":1234,\"block_size\":{\"fixed\":50}}],\"version\":2}',2608087440),
('tokens','[{\"token\":{\"name\":\"shop\",\"role\":\"issuer\",\"patterns\":[\"order*\"],\"created_at\":\"2026-12-25T21:17:10Z\"},\"hash\":\"6d2a24f94233eca9405a2d4a48be69c26d2fc442ebdbdbab3a6f40e19a074ef2\",\"mysql_hash\":\"efeca37fdce64f5d0dc133e2cb3eb39232e1afbe\"}]',4069164909);
CREATE TABLE `seqmark_store` (
  `id` bigint(20) NOT NULL,
  `format` bigint(20) NOT NULL,
  `identity` varbinary(1800) NOT NULL,
  `stamp` bigint(20) NOT NULL,
  `name_count` bigint(20) NOT NULL,
  `audit_count` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `seqmark_store` VALUES
(1,1,'bb12879c3d304894369dc44196c3f057',1798233430162305,9,14);
CREATE TABLE `seqmark_usage` (
  `name_key` varbinary(1800) NOT NULL,
  `width_ms` bigint(20) NOT NULL,
  `at_ms` bigint(20) NOT NULL,
  `ids` bigint(20) NOT NULL,
  PRIMARY KEY (`name_key`,`width_ms`,`at_ms`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
