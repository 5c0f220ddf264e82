package testserver

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

var sharedSparkThrift = sync.OnceValues(func() (*Server, error) {
	return start(recipe{
		program: "spark-submit", usualFolders: filepath.Join(os.Getenv("SPARK_HOME"), "bin"),
		serve: `env SPARK_HOME="$BIN/.." SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_DIRS="$PWD" "$BIN/spark-submit" --master 'local[1]'` +
			` --driver-java-options "-XX:TieredStopAtLevel=1 -Djava.io.tmpdir=$PWD -Duser.home=$PWD"` +
			` --conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=1 --conf spark.sql.thriftServer.interruptOnCancel=true` +
			` --class org.apache.spark.sql.hive.thriftserver.HiveThriftServer2 spark-internal` +
			` --hiveconf hive.server2.thrift.bind.host=127.0.0.1 --hiveconf hive.server2.thrift.port=$PORT --hiveconf hive.exec.scratchdir="$PWD/scratch"`,
		stopSignal: "KILL",
		extraTime:  4 * time.Minute,
		ping:       knock,
	})
})

func knock(ctx context.Context, port int) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	return conn.Close()
}

// SparkThrift returns the port on 127.0.0.1 of a Spark Thrift server that lets
// anyone in, and runs one Spark task at a time. Spark is found by SPARK_HOME.
func SparkThrift(t testing.TB) int {
	t.Helper()
	return require(t, sharedSparkThrift).Port
}
