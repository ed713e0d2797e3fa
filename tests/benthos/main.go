// The Benthos engine, with a small Kafka input and output, since its own module has none.
package main

import (
	"context"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

type topic struct {
	client  *kgo.Client
	fetched []*kgo.Record
}

func open(config *service.ParsedConfig, reads bool) (*topic, error) {
	fields := map[string]string{}
	for _, name := range []string{"broker", "topic", "user", "password"} {
		value, err := config.FieldString(name)
		if err != nil {
			return nil, err
		}
		fields[name] = value
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(fields["broker"]),
		kgo.DefaultProduceTopic(fields["topic"]),
		kgo.SASL(scram.Auth{User: fields["user"], Pass: fields["password"]}.AsSha256Mechanism()),
	}
	if reads {
		options = append(options, kgo.ConsumeTopics(fields["topic"]))
	}
	client, err := kgo.NewClient(options...)
	return &topic{client: client}, err
}

func (t *topic) Connect(ctx context.Context) error {
	return t.client.Ping(ctx)
}

func (t *topic) Read(ctx context.Context) (*service.Message, service.AckFunc, error) {
	for len(t.fetched) == 0 {
		fetches := t.client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, nil, err
		}
		t.fetched = fetches.Records()
	}
	message := service.NewMessage(t.fetched[0].Value)
	t.fetched = t.fetched[1:]
	return message, func(context.Context, error) error { return nil }, nil
}

func (t *topic) Write(ctx context.Context, message *service.Message) error {
	value, err := message.AsBytes()
	if err != nil {
		return err
	}
	return t.client.ProduceSync(ctx, &kgo.Record{Value: value}).FirstErr()
}

func (t *topic) Close(context.Context) error {
	t.client.Close()
	return nil
}

func main() {
	spec := service.NewConfigSpec().Fields(
		service.NewStringField("broker"), service.NewStringField("topic"),
		service.NewStringField("user"), service.NewStringField("password"))
	service.MustRegisterInput("weir", spec,
		func(config *service.ParsedConfig, _ *service.Resources) (service.Input, error) {
			return open(config, true)
		})
	service.MustRegisterOutput("weir", spec,
		func(config *service.ParsedConfig, _ *service.Resources) (service.Output, int, error) {
			output, err := open(config, false)
			return output, 1, err
		})
	service.RunCLI(context.Background())
}
