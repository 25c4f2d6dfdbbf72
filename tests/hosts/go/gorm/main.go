// Gorm DSN inserts orders into PostgreSQL, with IDs from the command's store.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"seqmark"
)

var ids *seqmark.IDs

// Order gets its ID from Seqmark, and not from its table.
type Order struct {
	ID   int64 `gorm:"primaryKey;autoIncrement:false"`
	Item string
}

// BeforeCreate is called by GORM.
func (order *Order) BeforeCreate(db *gorm.DB) (err error) {
	order.ID, err = ids.Next(db.Statement.Context, "orders")
	return err
}

func run(ctx context.Context) (err error) {
	if ids, err = seqmark.OpenDefault(ctx); err != nil {
		return err
	}
	defer ids.Close()
	db, err := gorm.Open(postgres.Open(os.Args[1]), &gorm.Config{Logger: logger.Discard})
	if err != nil {
		return err
	}
	if err := db.AutoMigrate(&Order{}); err != nil {
		return err
	}
	if err := db.Create([]*Order{{Item: "tea"}, {Item: "cake"}}).Error; err != nil {
		return err
	}
	var stored []Order
	err = db.Order("id").Find(&stored).Error
	fmt.Println(stored)
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
