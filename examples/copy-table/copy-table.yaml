# Copies a table on AnalyticDB for MySQL, MySQL or MariaDB.
#
#   export SEALANE_SOURCE_ADB='analyticdb://user:password@endpoint:3306/database'
#   sealane run examples/copy-table
tasks:
  prepare:
    sql:
      source: adb
      query: |
        drop table if exists sample_names;
        create table sample_names (id bigint, name varchar(100));
        insert into sample_names values (1, 'Li'), (2, 'Yang');
    writes: [sample_names]
  copy:
    needs: [prepare]
    sql:
      source: adb
      query: |
        drop table if exists sample_names_copy;
        create table sample_names_copy as select * from sample_names;
        select * from sample_names_copy order by id;
      assert: row_count == 2
    reads: [sample_names]
    writes: [sample_names_copy]
