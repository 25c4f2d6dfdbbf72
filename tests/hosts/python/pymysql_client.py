"""Draws over the MySQL protocol: PORT USER TOKEN."""

import sys

import pymysql

port, user, token = sys.argv[1:]
with pymysql.connect(host="127.0.0.1", port=int(port), user=user, password=token) as connection:
    cursor = connection.cursor()
    cursor.execute("SELECT NEXT VALUE FOR orders, mycat_seq_nextval(%s)", ("orders",))
    print(cursor.fetchone())
    connection.commit()
    try:
        cursor.execute("SELECT * FROM orders")
    except pymysql.NotSupportedError as refusal:
        print(refusal.args[0])
