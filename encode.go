package sealane

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
)

// maxEncoded keeps a value well under what either database takes.
const maxEncoded = 256 << 20

// encode returns a value of the given type as JSON, and what comes back from that
// JSON. It fails unless the two values mean the same.
func encode(value any, t reflect.Type) (data []byte, decoded any, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w: %w", ErrUnencodable, err)
		}
	}()
	before := reflect.New(t).Elem()
	if value != nil {
		before.Set(reflect.ValueOf(value))
	}
	if data, err = json.Marshal(before.Addr().Interface()); err != nil {
		return nil, nil, err
	}
	if len(data) > maxEncoded {
		return nil, nil, fmt.Errorf("it takes %d MiB, and the limit is %d; pass on the name of a file instead", len(data)>>20, maxEncoded>>20)
	}
	after, err := decode(data, t)
	if err != nil {
		return nil, nil, err
	}
	if loss := (comparison{}).loss(before, after); loss != "" {
		return nil, nil, fmt.Errorf("(%s)%s", t, loss)
	}
	return data, after.Interface(), nil
}

func decode(data []byte, t reflect.Type) (reflect.Value, error) {
	value := reflect.New(t)
	return value.Elem(), json.Unmarshal(data, value.Interface())
}

// A comparison remembers the pairs of pointers that it has followed.
type comparison map[[2]any]bool

const comesBackChanged = " comes back from JSON changed; give its type MarshalJSON, UnmarshalJSON and Equal methods"

// loss says where and how a value differs from what came back, or nothing. Nil
// and empty count as the same.
func (c comparison) loss(before, after reflect.Value) string {
	if equal := equalityOf(before.Type()); equal != nil {
		return unless(equal(addressable(before), addressable(after)), comesBackChanged)
	}
	switch before.Kind() {
	case reflect.Struct:
		return c.structLoss(addressable(before), addressable(after))
	case reflect.Slice, reflect.Array:
		return c.listLoss(before, after)
	case reflect.Map:
		return c.mapLoss(before, after)
	case reflect.Pointer:
		if before.IsNil() || after.IsNil() {
			return unless(before.IsNil() == after.IsNil(), comesBackChanged)
		}
		pair := [2]any{before.Interface(), after.Interface()}
		if c[pair] {
			return ""
		}
		c[pair] = true
		return c.loss(before.Elem(), after.Elem())
	case reflect.Interface:
		if was, is := reflect.TypeOf(before.Interface()), reflect.TypeOf(after.Interface()); was != is {
			return fmt.Sprintf(" holds %v, which comes back from JSON as %v; use a concrete type", was, is)
		} else if was == nil {
			return ""
		}
		return c.loss(before.Elem(), after.Elem())
	case reflect.Func:
		return unless(before.IsNil() == after.IsNil(), comesBackChanged)
	case reflect.String:
		return unless(before.Equal(after), " comes back from JSON changed; keep text that is not UTF-8 in a []byte")
	}
	return unless(before.Equal(after), comesBackChanged)
}

func unless(same bool, loss string) string {
	if same {
		return ""
	}
	return loss
}

func (c comparison) structLoss(before, after reflect.Value) string {
	for i := range before.NumField() {
		if loss := c.loss(field(before, i), field(after, i)); loss != "" {
			f := before.Type().Field(i)
			if !f.IsExported() && !f.Anonymous || f.Tag.Get("json") == "-" {
				loss = " is left out of JSON; export it, or keep it out of what steps pass on"
			}
			return "." + f.Name + loss
		}
	}
	return ""
}

func (c comparison) listLoss(before, after reflect.Value) string {
	if before.Len() != after.Len() {
		return comesBackChanged
	}
	if before.Kind() == reflect.Slice && before.Type().Elem().Kind() == reflect.Uint8 {
		return unless(bytes.Equal(before.Bytes(), after.Bytes()), comesBackChanged)
	}
	for i := range before.Len() {
		if loss := c.loss(before.Index(i), after.Index(i)); loss != "" {
			return fmt.Sprintf("[%d]%s", i, loss)
		}
	}
	return ""
}

func (c comparison) mapLoss(before, after reflect.Value) string {
	for key, value := range before.Seq2() {
		other := after.MapIndex(key)
		if !other.IsValid() {
			return fmt.Sprintf(" comes back from JSON without its key %#v; use numbers or UTF-8 text as keys", key)
		}
		if loss := c.loss(value, other); loss != "" {
			return fmt.Sprintf("[%#v]%s", key, loss)
		}
	}
	return unless(before.Len() == after.Len(), comesBackChanged)
}

// An equality compares two addressable values of one type.
type equality func(a, b reflect.Value) bool

var equalities sync.Map // by reflect.Type

// equalityOf returns how a type that encodes itself, such as time.Time or big.Int,
// compares its values. Any other type's Equal may ignore fields that JSON loses.
func equalityOf(t reflect.Type) equality {
	if t.PkgPath() == "" {
		return nil
	}
	known, found := equalities.Load(t)
	if !found {
		known, _ = equalities.LoadOrStore(t, findEquality(t))
	}
	return known.(equality)
}

func findEquality(t reflect.Type) equality {
	if t == reflect.TypeFor[json.RawMessage]() {
		// It is compacted and escaped on the way, and means the same.
		return func(a, b reflect.Value) bool {
			first, _ := json.Marshal(a.Interface())
			second, _ := json.Marshal(b.Interface())
			return bytes.Equal(first, second)
		}
	}
	if !encodesItself(t) {
		return nil
	}
	pointer := reflect.PointerTo(t)
	method, found := pointer.MethodByName("Equal")
	same := reflect.ValueOf(true)
	if !found {
		method, found = pointer.MethodByName("Cmp")
		same = reflect.ValueOf(0)
	}
	for _, other := range []reflect.Type{t, pointer} {
		if found && method.Type == reflect.FuncOf([]reflect.Type{pointer, other}, []reflect.Type{same.Type()}, false) {
			return func(a, b reflect.Value) bool {
				if other == pointer {
					b = b.Addr()
				}
				return method.Func.Call([]reflect.Value{a.Addr(), b})[0].Equal(same)
			}
		}
	}
	return nil
}

func encodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}
